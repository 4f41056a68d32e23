"""Package descriptions as safe HTML."""

from wheelgraph.rendering.renderer import DescriptionRenderer

__all__ = ["DescriptionRenderer"]
