"""A sortable table whose rows are known by key, so that a selection outlives sorting and editing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtWidgets import QHeaderView, QTableView

from crackfly.groundstation.ui.look.theme import colour

ROW_PX = 27
Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_NO_PARENT = QModelIndex()


@dataclass(frozen=True)
class Column:
    heading: str
    width_px: int
    is_number: bool = False


@dataclass(frozen=True)
class Row:
    key: int
    cells: Sequence[str]
    order: Sequence[Any]  # what each column sorts by
    swatch: str = ""  # a colour, shown in the last column
    tone: str = ""  # of the last column


class _Rows(QAbstractTableModel):
    def __init__(self, columns: Sequence[Column]) -> None:
        super().__init__()
        self.columns, self.rows = columns, list[Row]()
        self.sorted_by, self.descending = 0, False
        sides = {True: Qt.AlignmentFlag.AlignRight, False: Qt.AlignmentFlag.AlignLeft}
        self._alignments = [sides[each.is_number] | Qt.AlignmentFlag.AlignVCenter for each in columns]

    def rowCount(self, parent: Index = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = _NO_PARENT) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        if role == _Role.DisplayRole:
            mark = (" ▾" if self.descending else " ▴") if section == self.sorted_by else ""
            return self.columns[section].heading + mark
        return self._alignments[section] if role == _Role.TextAlignmentRole else None

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        if role == _Role.DisplayRole:
            return self.rows[index.row()].cells[index.column()]
        if role == _Role.TextAlignmentRole:
            return self._alignments[index.column()]
        if role in (_Role.ForegroundRole, _Role.DecorationRole) and index.column() == len(self.columns) - 1:
            row = self.rows[index.row()]
            shade = row.tone if role == _Role.ForegroundRole else row.swatch
            return colour(shade) if shade else None
        return None


class Table(QTableView):
    picked = Signal(list)  # the keys of the rows that the user selected

    def __init__(
        self, name: str, columns: Sequence[Column], several: bool = False, sorted_by: int = 0
    ) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setTabKeyNavigation(False)
        self.setAccessibleName(name)
        self._rows, self._is_quiet = _Rows(columns), False
        self._rows.setParent(self)
        self._rows.sorted_by = sorted_by
        self.setModel(self._rows)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        modes = QTableView.SelectionMode
        self.setSelectionMode(modes.ExtendedSelection if several else modes.SingleSelection)
        self.setIconSize(QSize(10, 10))
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(ROW_PX)
        header = self.horizontalHeader()
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        header.sectionClicked.connect(self._sort_by)
        for index, each in enumerate(columns):
            header.resizeSection(index, each.width_px)
        self.selectionModel().selectionChanged.connect(self._tell)

    @property
    def rows(self) -> list[Row]:
        """In the order shown."""
        return self._rows.rows

    @property
    def selected_keys(self) -> list[int]:
        spans = self.selectionModel().selection()
        return [row.key for span in spans for row in self.rows[span.top() : span.bottom() + 1]]  # type: ignore[attr-defined]

    def set_rows(self, rows: Sequence[Row]) -> None:
        model, kept, scrolled = self._rows, self.selected_keys, self.verticalScrollBar().value()
        model.beginResetModel()
        model.rows = sorted(
            rows, key=lambda row: (row.order[model.sorted_by], row.key), reverse=model.descending
        )
        model.endResetModel()
        self.verticalScrollBar().setValue(scrolled)
        self.select(kept)

    def select(self, keys: Collection[int]) -> None:
        """Without saying so, since the caller knows."""
        wanted, selection, flags = set(keys), QItemSelection(), QItemSelectionModel.SelectionFlag
        if wanted == set(self.selected_keys):
            return
        indices = [self._rows.index(number, 0) for number, row in enumerate(self.rows) if row.key in wanted]
        for index in indices:
            selection.select(index, index)
        self._is_quiet = True
        self.selectionModel().select(selection, flags.ClearAndSelect | flags.Rows)
        if indices:
            self.selectionModel().setCurrentIndex(indices[0], flags.NoUpdate)
            self.scrollTo(indices[0])
        self._is_quiet = False

    def keyboardSearch(self, search: str) -> None:
        """Letters are the pages' own keys."""

    def _sort_by(self, section: int) -> None:
        model = self._rows
        model.descending = not model.descending if section == model.sorted_by else False
        model.sorted_by = section
        self.set_rows(self.rows)

    def _tell(self) -> None:
        if not self._is_quiet:
            self.picked.emit(self.selected_keys)
