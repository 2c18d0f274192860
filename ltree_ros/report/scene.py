"""A simulated robot as it learns: in a window, or as an animation."""

from __future__ import annotations

from collections import deque
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from ltree_ros.errors import InputError
from ltree_ros.report.paths import draw_map
from ltree_sim.rover import Rover

SIZE, DPI = (6.4, 2.7), 80
FRAMES, FRAME_TIME = 150, 80  # ms
TRAIL, SPEED_SPAN = 15.0, 20.0  # s
LIVE_STRIDE = 5  # steps between frames in a window


class Scene:
    """Call `follow` after each of `steps` steps."""

    def __init__(self, rover: Rover, steps: int, is_live: bool, is_recording: bool) -> None:
        self._rover, self._is_live, self._last_step = rover, is_live, steps
        self._record_stride = -(-steps // FRAMES) if is_recording else 0
        self._figure = _window() if is_live else FigureCanvasAgg(Figure(SIZE, DPI)).figure
        self._frames: list[Image.Image] = []
        self._path: deque[tuple[float, float]] = deque(maxlen=round(TRAIL / rover.period) + 1)
        self._distances = deque([0.0], maxlen=round(SPEED_SPAN / rover.period) + 2)
        self._speeds: list[tuple[float, float]] = []
        self._steps = 0

        plan = self._figure.add_axes((0.01, 0.03, 0.5, 0.85), xticks=[], yticks=[])
        draw_map(plan, rover.world.grid)
        curve = self._figure.add_axes((0.62, 0.19, 0.36, 0.69), xlabel="robot time (minutes)")
        limits = {
            "xlim": (0, steps * rover.period / 60),
            "ylim": (0, 1.05 * rover.chassis.max_speed),
        }
        curve.set(ylabel="speed (m/s)", **limits)
        (self._trail,) = plan.plot([], [], color="C0", linewidth=1)
        (self._outline,) = plan.plot([], [], color="C3", linewidth=1.5)
        (self._curve,) = curve.plot([], [], color="C0")
        self._caption = self._figure.text(0.5, 0.92, "", horizontalalignment="center")

    def follow(self) -> None:
        if self._steps == self._last_step:  # the robot drives on while its last steps are checked
            return
        rover, self._steps = self._rover, self._steps + 1
        self._path.append((rover.pose[0], rover.pose[1]))
        self._distances.append(rover.distance)
        is_recorded = self._record_stride and not self._steps % self._record_stride
        is_shown = self._is_live and not self._steps % LIVE_STRIDE
        if is_recorded or is_shown:
            self._draw()
        if is_recorded:
            pixels = np.asarray(self._figure.canvas.buffer_rgba())
            self._frames.append(Image.fromarray(pixels).convert("RGB").quantize(32))

    def save(self, path: Path) -> None:
        first, *rest = self._frames
        with path.open("xb") as file:
            first.save(file, "GIF", save_all=True, append_images=rest, duration=FRAME_TIME, loop=0)

    def _draw(self) -> None:
        rover, distances, chassis = self._rover, self._distances, self._rover.chassis
        seconds = self._steps * rover.period
        speed = (distances[-1] - distances[0]) / ((len(distances) - 1) * rover.period)
        self._speeds.append((seconds / 60, speed))
        shape = [complex(*corner) for corner in chassis.corners + chassis.corners[:1]]
        shape = shape or [0, *chassis.radius * np.exp(2j * np.pi * np.linspace(0, 1, 17))]
        outline = complex(*rover.pose[:2]) + np.exp(1j * rover.pose[2]) * np.array(shape)
        self._outline.set_data(outline.real, outline.imag)
        self._trail.set_data(*np.transpose(self._path))
        self._curve.set_data(*np.transpose(self._speeds))
        clock = f"{seconds // 60:.0f}:{seconds % 60 // 1:02.0f}"
        self._caption.set_text(f"Learning for {clock}, with {rover.collisions} collisions")
        self._figure.canvas.draw()
        self._figure.canvas.flush_events()


def _window() -> Figure:
    from matplotlib import pyplot

    figure = pyplot.figure("ltree demo", SIZE, 1.5 * DPI)
    if not figure.canvas.required_interactive_framework:
        raise InputError(
            "--watch: no window can be opened; it needs a display, and Tk or Qt. Use --record"
        )
    figure.show()
    return figure
