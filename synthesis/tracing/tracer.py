"""Running the kernels that turn laid-out scenes into pictures."""

import warp as wp

from fs6d_edge.synthesis.tracing.finishes import Finish
from fs6d_edge.synthesis.tracing.layout import Scenes
from fs6d_edge.synthesis.tracing.library import Stock
from fs6d_edge.synthesis.tracing.rays import Body
from fs6d_edge.synthesis.tracing.shading import Probe, Sight, look, probe, shade
from fs6d_edge.synthesis.tracing.stages import Stage


class Tracer:
    """Traces `count` square pictures at a time, of up to `slots` bodies each."""

    def __init__(self, stock: Stock, count: int, side: int, slots: int) -> None:
        self._stock = stock
        self.scenes = Scenes()
        self.scenes.stages = wp.zeros(count, Stage, stock.device)
        self.scenes.bodies = wp.zeros((count, slots), Body, stock.device)
        self.scenes.finishes = wp.zeros((count, slots), Finish, stock.device)
        self.sights = wp.zeros((count, side, side), Sight, stock.device)
        self.geometry = wp.zeros((count, side, side), wp.vec4, stock.device)
        self._probes = wp.zeros((count, side // 2, side // 2), Probe, stock.device)

    def trace(self, pictures: wp.array) -> None:
        """Fill `pictures`, `sights` and `geometry` from `scenes`."""
        inputs = [self._stock.library, self.scenes, self.sights, self._probes]
        self._stock.launch(look, self.sights.shape, self.scenes, self.sights)
        self._stock.launch(probe, self._probes.shape, *inputs)
        self._stock.launch(shade, self.sights.shape, *inputs, pictures, self.geometry)
