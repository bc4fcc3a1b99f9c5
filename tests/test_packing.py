import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from wikimkg.packing import chunks_by_length, in_original_order


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.integers(1, 60), min_size=1), st.integers(1, 200))
def test_chunks_keep_to_their_budget_and_lose_nothing(lengths, budget):
    chunks = chunks_by_length(lengths, budget)
    assert all(len(chunk) == 1 or len(chunk) * max(lengths[i] for i in chunk) <= budget for chunk in chunks)
    assert in_original_order([torch.tensor(chunk) for chunk in chunks], chunks).tolist() == list(range(len(lengths)))
