"""Where a loop's time goes, on a clock that the tests move themselves."""

import itertools
import json
import warnings

import pytest

import croupier
from conftest import wait_until
from croupier import Loader

from .helpers import flat, keys


@pytest.fixture
def clock(monkeypatch):
    """`clock.wait` is added to `clock.now` for each batch that comes from the server."""

    class Clock:
        now, wait = 1.0, 0.0

        def spend(self, seconds, result=None):
            self.now += seconds
            return result

    clock = Clock()
    monkeypatch.setattr("croupier._pass.perf_counter", lambda: clock.now)
    monkeypatch.setattr(
        "croupier._pass.Batch", lambda *parts: clock.spend(clock.wait, croupier.Batch(*parts))
    )
    return clock


def slow_loader(clock, transforming, **options):
    def transform(batch):
        return clock.spend(transforming, batch)

    given = {"transform": transform, "transform_threads": 0} if transforming else {}
    return Loader("d", 1, **given, **options)


@pytest.mark.parametrize("transforming", [0, 2])
def test_the_time_splits_into_waiting_transforming_and_the_step(fill, clock, transforming):
    fill(4)
    clock.wait, loader = 1, slow_loader(clock, transforming)
    for _ in range(2):
        for _ in loader:
            clock.spend(5)
        clock.spend(100)
    assert loader.stats() == croupier.Stats(8, 8, 8 * transforming, 40, 0, ())
    if transforming:
        assert str(loader.stats()) == (
            "8 batches in 64.0 s: 12% waiting for the server, 25% transforming, 62% in the step"
        )


@pytest.mark.parametrize(
    ("waiting", "transforming", "advice"),
    [
        (0.3, 0, "for 23% .* mostly for the server: .*prefetch"),
        (0.05, 0.3, "mostly for the transform: .*set transform_processes"),
        (0.1, 0.1, None),
    ],
)
def test_a_job_that_waits_over_a_fifth_of_its_time_warns_once(
    fill, clock, waiting, transforming, advice
):
    fill(50)
    clock.wait, loader = waiting, slow_loader(clock, transforming)
    with pytest.warns(match=advice) if advice else warnings.catch_warnings(record=True) as caught:
        for _ in itertools.chain(loader, loader):
            clock.spend(1)
    assert [warning.filename for warning in caught] == [__file__] * bool(advice)


@pytest.mark.filterwarnings("error")
def test_a_slow_start_is_no_cause_for_a_warning(fill, clock):
    fill(50)
    clock.wait = 60
    for _ in (loader := Loader("d", 1)):
        clock.wait = 0
        clock.spend(1)
    assert loader.stats().waiting == 60


def test_status_tells_a_starved_job_from_one_that_is_bound_by_its_model(fill, clock, server):
    fill(100_000)
    jobs = {
        "starved": (iter(slow_loader(clock, 0.009, run="starved")), 0.001),
        "bound": (iter(slow_loader(clock, 0.001, run="bound")), 0.009),
    }
    for run, (batches, step) in jobs.items():

        def shares(run=run, batches=batches, step=step):
            for _ in itertools.islice(batches, 100):
                clock.spend(step)
            ranks = json.loads(server.run("status", run, "--json"))["ranks"]
            return ranks and ranks[0]["time_shares"]

        with warnings.catch_warnings(action="ignore"):
            found = wait_until(shares, 0.2)
        expected = {"waiting": 0, "transforming": 1 - 100 * step, "stepping": 100 * step}
        assert found == pytest.approx(expected, abs=0.02)


def test_passes_that_are_broken_off_warn_or_go_on(fill):
    fill(100)
    whole = Loader("d", 4)
    expected = keys(itertools.chain(whole, whole))

    def ten_passes(**options):
        loader = Loader("d", 4, **options)
        return flat(keys(itertools.islice(loader, 5)) for _ in range(10))

    with pytest.warns(UserWarning, match="on_break='continue'"):
        assert ten_passes() == expected[:5] * 10
    with warnings.catch_warnings(action="error"):
        assert ten_passes(on_break="restart") == expected[:5] * 10
        assert ten_passes(on_break="continue") == expected
        assert flat(ten_passes(on_break="continue", global_batch=20)) == flat(expected)


def test_one_look_or_a_chosen_epoch_is_no_cause_for_a_warning_but_repeated_looks_are(fill):
    fill(100)
    loader = Loader("d", 4)
    with warnings.catch_warnings(action="error"):
        next(iter(loader))
        assert len(list(loader)) == 25
        for _ in range(3):
            loader.set_epoch(1)
            assert len(list(itertools.islice(loader, 5))) == 5
        loader.set_epoch(1)
        next(iter(loader)), next(iter(loader))
    with pytest.warns(UserWarning, match="starts over"):
        next(iter(loader))
