"""The networks, by name."""

from pcseg_models.kpconv import networks as kp
from pcseg_models.kpconv_lite import KPConvLite
from pcseg_models.network import Network
from pcseg_models.pointnet2 import networks as pointnet

# One row of logits for each point.
ARCHITECTURES: dict[str, type[Network]] = {
    "kpconv-lite": KPConvLite,
    "kpconv": kp.KPFCNN,
    "kpconv-deform": kp.DeformableKPFCNN,
    "pointnet2-ssg": pointnet.SSG,
    "pointnet2-msg": pointnet.MSG,
    "pointnet2-mrg": pointnet.MRG,
}

# One row for each cloud.
CLASSIFIERS: dict[str, type[Network]] = {
    "kpconv": kp.KPCNN,
    "kpconv-deform": kp.DeformableKPCNN,
    "pointnet2-ssg": pointnet.SSGClassifier,
    "pointnet2-msg": pointnet.MSGClassifier,
    "pointnet2-mrg": pointnet.MRGClassifier,
}
