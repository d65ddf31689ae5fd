"""Nested cross-validation and the evidence drawn from it."""

from ..engine.checkpoints import code_version
from ..engine.folds import outer_folds
from ..engine.result import Evaluation
from ..engine.runner import Runner
from .added_value import added_value, adjusted_ratios
from .by_cohort import by_cohort, gene_consistency
from .chosen import enriched_sets, gene_table, often_chosen
from .comparison import paired_differences
from .controls import permutation_test
from .evidence import Evidence, gather_evidence
from .manuscript import manuscript
from .nested import evaluate, fit_all
from .operating_point import decision_curve, operating_point
from .options import check_options
from .planning import learning_curve, validation_plan, validation_size
from .quality import Overview
from .reporting import (
    calibration_slope,
    left_out_table,
    observed_and_expected,
    patients_table,
    subgroups,
)
from .survival import (
    at_horizon,
    hazard_ratios,
    horizon_calibration,
    kaplan_meier,
    log_rank,
    risk_by_group,
    risk_table,
    shuffled_log_rank,
    trend_test,
)
from .validation import Validation, validate
