"""Where we depart from PyTorch's core set of decompositions, for operators that have no row."""
from torch._decomp import get_decompositions

from static_kernel.aten import DECOMPOSITIONS, aten

# Their parts all have rows, and fuse.
_CUT_UP = [aten.addmv, aten.fmax, aten.fmin, aten.narrow_copy, aten.permute_copy, aten.unbind_copy,
           aten.view_copy]

# PyTorch's own kernel is quicker or more exact than the parts, or some of those would run there.
_KEPT_WHOLE = [aten._euclidean_dist, aten.col2im, aten.max_unpool2d, aten.max_unpool3d,
               aten.multi_margin_loss, aten.multilabel_margin_loss_forward, aten.mvlgamma,
               aten.special_log_ndtr, aten.unfold_backward]

DECOMPOSITIONS.update(get_decompositions(_CUT_UP))
DECOMPOSITIONS.update(dict.fromkeys(get_decompositions(_KEPT_WHOLE)))
