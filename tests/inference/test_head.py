import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

from core.errors import InputError
from core.models.classifiers.head import calibrating, deal_folds, fit_head
from core.models.classifiers.tree import Tree, reported_depth

# Few letters, so that one name often stands under two parents, and some ranks are blank.
trees = (
    st.integers(1, 4)
    .flatmap(lambda ranks: st.lists(st.tuples(*[st.sampled_from(["", "a", "b"])] * ranks), min_size=1, max_size=12))
    .map(Tree)
)
LINEAGES = [(f"F{n // 4}", f"G{n // 2}", f"S{n}") for n in range(7)]


@given(trees, st.integers(0, 99))
def test_probabilities_are_products_of_sibling_softmaxes_and_add_up(tree, seed):
    logits = [np.random.default_rng(seed).normal(0, 4, (3, len(nodes))) for nodes in tree.nodes]

    def slowly(path):
        if not path:
            return 1.0
        nodes = tree.nodes[len(path) - 1]
        siblings = [n for n, node in enumerate(nodes) if node[:-1] == path[:-1]]
        return (
            slowly(path[:-1])
            * softmax(logits[len(path) - 1][:, siblings], axis=1)[:, siblings.index(nodes.index(path))]
        )

    down = tree.multiply_down(logits)
    for nodes, probabilities, summed in zip(tree.nodes, down, tree.add_up(down[-1]), strict=True):
        np.testing.assert_allclose(probabilities, np.transpose([slowly(node) for node in nodes]))
        np.testing.assert_allclose(probabilities, summed)
    nodes, chances = tree.choose(down)
    assert set(map(tuple, tree.names(nodes))) <= set(tree.lineages)
    assert (np.diff(chances, axis=1) <= 1e-12).all()


def test_a_taxon_is_chosen_within_its_parent():
    tree = Tree([("A", "a1"), ("A", "a2"), ("B", "b1")])
    nodes, chances = tree.choose(tree.add_up(np.array([[0.25, 0.35, 0.4]])))
    assert tree.names(nodes).tolist() == [["A", "a2"]]
    np.testing.assert_allclose(chances, [[0.6, 0.35]])


def test_depth_stops_at_the_first_rank_that_falls_short():
    scores = np.array([[0.5, 0.5, 0.5], [0.9, 0.4, 0.9], [0.1, 0.9, 0.9]])
    assert reported_depth(scores, (0.5, 0.5, 0.5)).tolist() == [3, 1, 0]


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 30)), min_size=1))
def test_an_image_is_never_split_between_folds(crops):
    leaves, images = np.array(crops).T
    folds = deal_folds(leaves, images, 0)
    assert len(set(zip(images, folds, strict=True))) == len(set(images))
    expected = [bool(((leaves == leaf) & (folds != fold)).any()) for leaf, fold in zip(leaves, folds, strict=True)]
    assert calibrating(leaves, folds).tolist() == expected


def simulate(rng, centres, count):
    leaves = rng.integers(0, len(centres), count)
    return centres[leaves] + rng.normal(0, 1, (count, centres.shape[1])), leaves


def test_fresh_specimens_are_calibrated_and_accepted_at_the_promised_shares():
    rng, tree = np.random.default_rng(0), Tree(LINEAGES)
    centres = rng.normal(0, 0.4, (7, 48))
    embeddings, leaves = simulate(rng, centres, 1000)
    head, held_out = fit_head(tree, embeddings, leaves, deal_folds(leaves, np.arange(1000) // 4, 0))
    fresh, true = simulate(rng, centres, 5000)
    nodes, probabilities, scores = head.predict(fresh)
    accuracy = (nodes == tree.paths[true]).mean(axis=0)
    assert 0.7 < accuracy[-1] < 0.95
    np.testing.assert_allclose(probabilities.mean(axis=0), accuracy, atol=0.03)
    np.testing.assert_allclose(held_out.accuracy, accuracy, atol=0.04)
    for point, shares in {"0.90": 0.9, "0.95": 0.95, "0.99": 0.99, "gallery": (0.99, 0.95, 0.95)}.items():
        np.testing.assert_allclose((scores >= head.thresholds[point]).mean(axis=0), shares, atol=0.03)


def test_unknown_taxa_score_lower_and_a_faultless_sample_gives_no_certainty():
    rng, tree = np.random.default_rng(1), Tree(LINEAGES)
    centres = rng.normal(0, 2, (10, 32))
    embeddings, leaves = simulate(rng, centres[:7], 70)
    head, held_out = fit_head(tree, embeddings, leaves, deal_folds(leaves, np.arange(70), 0))
    fresh, true = simulate(rng, centres, 500)
    _, probabilities, scores = head.predict(fresh)
    assert held_out.accuracy == (1, 1, 1) and 0.9 < probabilities[true < 7, -1].mean() < 0.995
    assert roc_auc_score(true < 7, scores[:, -1]) > 0.97
    assert head.thresholds["0.99"] == (0, 0, 0) and min(head.thresholds["0.95"]) > 0


def test_calibration_never_sees_its_own_image():
    """Labels that are noise, on images of three identical crops: a leak would make them look perfectly learnt."""
    rng = np.random.default_rng(2)
    embeddings, leaves = rng.normal(size=(70, 128)).repeat(3, axis=0), (np.arange(70) % 7).repeat(3)
    head, held_out = fit_head(Tree(LINEAGES), embeddings, leaves, deal_folds(leaves, np.arange(70).repeat(3), 0))
    assert held_out.accuracy[-1] < 0.35
    assert head.predict(rng.normal(size=(200, 128)))[1][:, -1].mean() < 0.35


def test_a_taxon_on_one_image_is_learnt_but_does_not_calibrate():
    rng = np.random.default_rng(3)
    leaves = np.array([*[0, 2] * 10, 6])
    embeddings = rng.normal(0, 3, (7, 16))[leaves] + rng.normal(size=(21, 16))
    tree = Tree([LINEAGES[n] for n in (0, 2, 6)])
    leaves = tree.leaves([LINEAGES[n] for n in leaves])
    head, held_out = fit_head(tree, embeddings, leaves, deal_folds(leaves, np.arange(21), 0))
    assert held_out.crops == 20 and head.predict(embeddings)[0][:, -1].tolist() == leaves.tolist()
    with pytest.raises(InputError, match="Only 0 training crops"):
        fit_head(tree, embeddings, leaves, deal_folds(leaves, leaves, 0))
