"""Samples reach a cluster only over TLS, unless the user allows otherwise."""

import threading

import pytest

from muster_drivers.offline.cluster import ClusterPool, Scheduler
from muster_drivers.offline.pool import MatcherRecipe
from muster_station.plan.load import load_plan
from muster_station.store.offline import runs
from tests.support.offline import (
    expected_scores,
    invoke,
    matcher,
    new_study,
    stored_scores,
    write_corpus,
)
from tests.support.offline_cluster import certificates, loopback_cluster

dask = pytest.importorskip("dask")


def configured(settings):
    """As Dask would have read these environment variables at its start."""
    keys = {name: name.removeprefix("DASK_").lower().replace("__", ".") for name in settings or ()}
    return dask.config.set({key: settings[name] for name, key in keys.items()})


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with loopback_cluster(folder, 2, "tls", certificates(folder)) as cluster:
        yield cluster


@pytest.fixture
def study(tmp_path):
    write_corpus(tmp_path / "corpus", 4, 3)
    return new_study(tmp_path / "study", matcher("Batch", log=str(tmp_path / "log")))


def run(study, address, settings=None):
    corpus = f"face={study.parent / 'corpus'}"
    with configured(settings):
        return invoke("offline", study, "--corpus", corpus, "--scheduler", address)


def refusal(study, address, settings=None):
    result = run(study, address, settings)
    assert result.exit_code == 1
    assert not (study.parent / "log").exists() and not runs.files(study)
    return " ".join(result.stderr.split())


def test_tls_gives_the_right_scores(study, secure):
    result, corpus = run(study, secure.address, secure.settings), study.parent / "corpus"
    assert result.exit_code == 0, result.stderr
    assert stored_scores(study, corpus) == expected_scores(corpus)


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:0", "127.0.0.1:0", "ws://127.0.0.1:0"])
def test_an_address_without_tls_is_refused_even_on_this_machine(study, address):
    assert "add --send-samples-unencrypted" in refusal(study, address)


def test_a_scheduler_that_another_ca_signed_is_refused(study, secure, tmp_path):
    other = {key: path for key, path in certificates(tmp_path).items() if "CA_FILE" in key}
    assert "certificate does not match" in refusal(study, secure.address, secure.settings | other)


def test_missing_certificates_are_named(study, secure):
    assert "no certificates are set" in refusal(study, secure.address)
    gone = dict.fromkeys(secure.settings, str(study / "gone.pem"))
    assert "client.cert" in refusal(study, secure.address, gone)


def test_a_scheduler_that_also_takes_plain_connections_is_refused(study, tmp_path):
    with loopback_cluster(tmp_path, 0, "tls,tcp", certificates(tmp_path)) as cluster:
        said = refusal(study, cluster.address, cluster.settings)
    assert "The scheduler also listens at tcp://127.0.0.1" in said


def test_a_worker_without_tls_gets_nothing_even_if_it_joins_late(study, tmp_path):
    system = load_plan(study).systems["face"]
    recipe = MatcherRecipe(system.matcher, study, system.answer_s, system.rule)
    with (
        loopback_cluster(tmp_path, 1, "tls", certificates(tmp_path)) as cluster,
        configured(cluster.settings),
    ):
        with ClusterPool(recipe, Scheduler(cluster.address), threading.Event()) as pool:
            pool.matcher()
            cluster.add_workers(1, "--protocol=tcp")
            shared = [pool.share(number) for number in range(20)]
            holders = shared[0].client.who_has([each for each in shared if each.result() >= 0])
            assert {address[:6] for held in holders.values() for address in held} == {"tls://"}
        assert "A worker is at tcp://127.0.0.1" in refusal(study, cluster.address)
