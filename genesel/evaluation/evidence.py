"""Everything that takes more fitting to check one method's held-out score."""

from dataclasses import dataclass

import pandas as pd

from .controls import Control, permutation_test, random_panels
from .design import Confounder, batch_alone, depth_alone, leave_one_batch_out
from .quality import Overview
from .result import Evaluation
from .runner import Runner

SIGNIFICANCE = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """Controls and checks of study design for one method. A check that does not apply is None."""

    result: Evaluation
    method: str
    overview: Overview
    shuffled: Control | None
    random: Control
    depth: Confounder | None
    batch: Confounder | None
    across_batches: tuple[float, pd.DataFrame] | None

    @property
    def verdict(self) -> str:
        """Whether both the interval and the shuffles beat chance, or one does, or neither."""
        passed = [self.result.beats_chance(self.method)]
        # Too few shuffles cannot reach significance, whatever the data.
        if self.shuffled and 1 / (len(self.shuffled.scores) + 1) <= SIGNIFICANCE:
            passed.append(self.shuffled.p_value <= SIGNIFICANCE)
        return "supported" if all(passed) else "weak" if any(passed) else "chance"

    def __repr__(self) -> str:
        return f"Evidence for {self.method} on {self.result.data.name}: {self.verdict}"


def gather_evidence(
    result: Evaluation,
    method: str = "panel",
    permutations: int | None = None,
    runner: Runner | None = None,
) -> Evidence:
    """Run the controls on the folds of `result`. `permutations=0` skips the label shuffles."""
    data, study, settings = result.data, result.study, result.study.settings
    preprocessor = settings.preprocessor().fit(study.X, study.y)
    has_batches = data.batches is not None and data.batches.nunique() > 1
    return Evidence(
        result,
        method,
        Overview(data, preprocessor),
        None if permutations == 0 else permutation_test(result, method, permutations, runner),
        random_panels(result, method, runner=runner),
        depth_alone(result) if preprocessor.scale_ == "counts" else None,
        batch_alone(result) if has_batches else None,
        leave_one_batch_out(result, method, runner) if has_batches else None,
    )
