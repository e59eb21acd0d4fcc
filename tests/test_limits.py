"""Input past each stated limit is refused, within a cap on memory and on processor time."""

import resource
import socket
import threading
from contextlib import suppress

import numpy as np
import pytest

from crackfly.calibration.camera import AI_DECK_CAMERA
from crackfly.calibration.camera_file import write_camera
from crackfly.flight_plans.wall import wall_ahead, write_wall
from crackfly.groundstation.flight.vehicle.deck import KEPT_FRAMES, DeckStream
from crackfly.onboard.protocol import encode_frame

WALL = "lower_left: [1, {side}, 0.4]\nlower_right: [1, 0, 0.4]\nheight: {side}\n"
ALIASES = "a0: &a0 [1, 1, 1, 1]\n" + "".join(
    f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]\n" for level in range(1, 15)
)
POSES = "file,time,x,y,z,qx,qy,qz,qw\n" + "".join(f"{n}.png,{n},0.7,0,1,0,0,0,1\n" for n in range(200_001))


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


@pytest.mark.parametrize(
    ("file", "content", "command", "limit"),
    [
        ("vast.pgm", "P5 100000 100000 255\n", "detect vast.pgm", "150 million pixels"),
        ("wall.yaml", WALL.format(side=20), "plan --wall wall.yaml", "200 m²"),
        ("wall.yaml", "# padding\n" * 200_000, "plan --wall wall.yaml", "1 MB"),
        ("wall.yaml", "a: " + "[" * 50_000, "plan --wall wall.yaml", "20 levels"),
        ("wall.yaml", ALIASES, "plan --wall wall.yaml", "100,000 values"),
        ("poses.csv", POSES, "map .", "200,000"),
    ],
    ids=["image", "wall", "YAML size", "YAML nesting", "YAML aliases", "frames"],
)
def test_too_much_is_refused(crackfly, tmp_path, file, content, command, limit):
    write_camera(tmp_path / "camera.yaml", AI_DECK_CAMERA)
    write_wall(tmp_path / "wall.yaml", wall_ahead(1, 1))
    (tmp_path / "frames").mkdir()
    (tmp_path / "frames" / "0.png").touch()
    (tmp_path / file).write_text(content)
    assert limit in crackfly(*command.split(), exits=1, cwd=tmp_path, preexec_fn=capped).stderr


def test_a_flood_of_frames_is_not_hoarded():
    count = 8 * KEPT_FRAMES
    flood = b"".join(encode_frame(np.full((64, 64), n == count - 1, np.uint8)) for n in range(count))
    dialled = threading.Event()

    def serve(server):
        with server.accept()[0] as client, suppress(OSError):
            dialled.wait()
            client.sendall(flood)
            client.recv(1)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, args=(server,), daemon=True).start()
        with DeckStream(f"127.0.0.1:{server.getsockname()[1]}") as stream:
            stream.take()
            dialled.set()
            for _ in range(3000):
                if stream.latest and stream.latest.grey.all():
                    break
                threading.Event().wait(0.01)
            kept = stream.take()
    assert len(kept) == KEPT_FRAMES
    assert kept[-1].grey.all()
