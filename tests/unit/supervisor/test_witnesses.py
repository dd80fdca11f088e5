from hypothesis import given
from hypothesis import strategies as st

from flipwatch.analysis.state import RunState
from flipwatch.model.events import ModelCall
from flipwatch.model.usage import Usage
from flipwatch.supervisor.metering.witnesses import Witnesses


def sighting(witness, number, size):
    """Only the log and stdout share ids, and stdout sees a reply before its output is counted."""
    id = f"hook-{number}" if witness == "hook" else f"reply-{number}"
    return ModelCall(1, id, "session", "model", Usage(input=size, output=1 if witness == "stdout" else 50))


@given(
    sizes=st.lists(st.integers(1, 4), max_size=12),
    stops=st.fixed_dictionaries({"log": st.integers(0, 12), "stdout": st.integers(0, 12)}),
    order=st.randoms(),
)
def test_each_call_counts_once_in_whatever_order_its_witnesses_tell_of_it(sizes, stops, order):
    witnesses, state = Witnesses(), RunState()
    untold = {name: list(enumerate(sizes))[: stops.get(name)] for name in ("log", "hook", "stdout")}

    while names := [name for name in untold if untold[name]]:
        name = order.choice(names)
        call = sighting(name, *untold[name].pop(0))
        state.apply_all([witnesses.confirm(name, call)] if name == "log" else witnesses.offer(name, call))
    state.apply_all(witnesses.release(final=True))

    assert len(state.spend.calls) == len(sizes)
    assert state.spend.usage == Usage(input=sum(sizes), output=50 * len(sizes))
