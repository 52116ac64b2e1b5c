import pytest

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.execution import condition_trial
from finepdfs_assets.steps.annotate.filters import validate_filters


@pytest.mark.parametrize(
    "condition",
    [
        pytest.param("lpad(text, 100000000000, 'x') = 'a'", id="padding"),
        pytest.param("token_count" + " BETWEEN 0 AND 1" * 70, id="exponential expression"),
        pytest.param("text" + ".a" * 20_000 + " = 1", id="stack overflow"),
    ],
)
def test_condition_that_would_hang_or_abort_polars_is_refused(condition, monkeypatch):
    monkeypatch.setattr(condition_trial, "TRIAL_TIMEOUT_SECONDS", 3)
    with pytest.raises(FinepdfsError, match=r"filters\.extreme: .* for one row"):
        validate_filters({"extreme": condition}, has_annotators=False)


def test_long_condition_gets_its_usual_validation():
    condition = "replace(" * 8 + "text" + ", 'a', 'b')" * 8 + " = "
    validate_filters({"nested": condition + "url"}, has_annotators=False)
    with pytest.raises(FinepdfsError, match="is invalid"):
        validate_filters({"nested": condition + "ulr"}, has_annotators=False)
