"""The dtype of every column of text."""

from typing import Any, Literal, cast

import pandas as pd

# Arrow strings with NaN for a blank. pandas 3 calls this "str", but in pandas 2 that name means
# Python objects, and turns a blank into the word "nan".
_ARGUMENTS: Any = (
    ["pyarrow_numpy"] if pd.__version__.startswith("2.2.") else ["pyarrow", float("nan")]
)
TEXT = cast(Literal["str"], pd.StringDtype(*_ARGUMENTS))  # Typed as the name that it replaces.
