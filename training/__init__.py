"""Making a bundle from meshes, and adapting it to photographs.

Importing this is cheap: PyTorch is loaded only once a call's input has been checked.
"""

from fs6d_edge.training.finetuning_policy import finetune
from fs6d_edge.training.onboarding_policy import onboard
from fs6d_edge.training.results import Comparison, Score, TunedBundle, WrittenBundle

__all__ = ["Comparison", "Score", "TunedBundle", "WrittenBundle", "finetune", "onboard"]
