"""The networks, by name."""

from pcseg_models.kpconv_lite import KPConvLite
from pcseg_models.network import Network

ARCHITECTURES: dict[str, type[Network]] = {"kpconv-lite": KPConvLite}
