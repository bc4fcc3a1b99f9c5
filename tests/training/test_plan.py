from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from wikimkg.graph.examples import Example
from wikimkg.training.plan import MAIN, plan_stage
from wikimkg.training.settings import Schedule


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.integers(1, 4), min_size=1, max_size=40), st.integers(1, 9), st.integers(1, 4), st.integers(0, 9))
def test_each_epoch_meets_every_example_and_gives_every_process_a_batch(targets, batch_size, processes, seed):
    examples = [Example(number, (), tuple(range(count))) for number, count in enumerate(targets)]
    plan = plan_stage(MAIN, examples, Schedule(epochs=2, batch_size=batch_size), seed, processes)
    for epoch in plan:
        assert {len(step) for step in epoch.steps} == {processes}
        met = Counter(example for step in epoch.steps for batch in step for example in batch)
        assert set(met) == set(examples)
        assert processes > 1 or met.total() == len(examples)
    assert all(0 < epoch.rate_factor(step) <= 1 for epoch in plan for step in range(len(epoch.steps)))
