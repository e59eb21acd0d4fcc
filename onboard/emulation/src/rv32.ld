/* One image at the start of L2, as on the deck. */
SECTIONS
{
    . = 0x1C000000;
    .image : { *(.text .text.*) *(.rodata .rodata.* .srodata*) *(.data .data.* .sdata*) *(.bss .bss.* .sbss*) }
    image_end = .;
    /DISCARD/ : { *(.eh_frame*) }
}
