"""Taxonomies, the spelling of names, and classifier records."""

import json

import pytest

from core.formats import join_labels
from core.formats.names import NameIndex
from tests.formats.files import NAMES, TAXONOMY, coco, record, refusal, said, write


@pytest.fixture
def with_taxa(folder, truth_of):
    return lambda text, names=NAMES: truth_of(coco(names=names), taxonomy=write(folder / "taxa.csv", text))


@pytest.mark.parametrize(
    ("header", "row", "ranks"),
    [
        ("genus,tribe,name", "{genus},{tribe},{name}", ("tribe", "genus", "species")),
        ("tribe,genus,species", "{tribe},{genus},{epithet}", ("tribe", "genus", "species")),
        ("Tribe,Genus,Species,notes", "{tribe},{genus},{name},seen", ("tribe", "genus", "species")),
        ("scientificName,tribe,genus,diet", "{name},{tribe},{genus},{tribe} food", ("tribe", "genus", "species")),
        ("clade,genus,species", "{tribe},{genus},{name}", ("clade", "genus", "species")),
        ("guild,group,morphotype", "{tribe},{genus},{name}", ("guild", "group", "morphotype")),
        ("taxonID,dwc:tribe,dwc:genus,specificEpithet", "t{epithet},{tribe},{genus},{epithet}", None),
        ("scientificName,tribe,genus,taxonRank", '"{name} (Linnaeus, 1758)",{tribe},{genus},species', None),
    ],
)
def test_ranks_are_told_from_other_columns(with_taxa, header, row, ranks):
    tribes = {"Ips": "Ipini", "Xyleborus": "Xyleborini"}
    rows = [
        row.format(name=name, genus=genus, epithet=epithet, tribe=tribes[genus])
        for name, (genus, epithet) in zip(NAMES, map(str.split, NAMES), strict=True)
    ]
    taxonomy = with_taxa("\n".join([header, *rows])).taxonomy
    assert taxonomy.ranks == (ranks or ("tribe", "genus", "species"))
    assert taxonomy.lineages == {name: (tribes[name.split()[0]], name.split()[0], name) for name in NAMES}


def test_bands_follow_the_trained_column(with_taxa):
    truth = with_taxa(TAXONOMY)
    assert truth.taxonomy.ranks == ("tribe", "genus", "species")
    assert [truth.taxonomy.band(name) for name in NAMES] == ["trained", "near_genus", "far_tribe"]
    assert "not taken as ranks: authority, subtribe" in said(truth)
    assert "line 2: cannot tell from 'partly'" in refusal(with_taxa, TAXONOMY.replace("yes", "partly"))


def test_the_benchmarks_csv_gives_its_own_bands(with_taxa, test_data):
    text = (test_data / "beetle-taxonomy/species_taxonomy.csv").read_text(encoding="utf-8")
    taxonomy = with_taxa(text).taxonomy
    assert taxonomy.ranks == ("subfamily", "tribe", "genus", "species")
    assert (len(taxonomy.lineages), len(taxonomy.trained)) == (175, 65)
    unseen = set(taxonomy.lineages) - taxonomy.trained
    assert {name: taxonomy.band(name) for name in unseen} == {name: taxonomy.declared_bands[name] for name in unseen}


def test_one_genus_under_two_tribes_stays_two(with_taxa):
    truth = with_taxa(TAXONOMY.replace("Ipini,,Ips,no", "Otherini,,Ips,no"))
    assert truth.taxonomy.band(NAMES[1]) == "far_tribe"
    assert "more than one parent, and so kept apart: genus 'Ips'" in said(truth)


def test_a_stray_period_makes_no_new_taxon(with_taxa):
    truth = with_taxa(TAXONOMY.replace("Ipini,,Ips,yes", "Ipini.,,Ips,yes").replace("affinis,", "affinis.,"))
    assert truth.taxonomy == with_taxa(TAXONOMY).taxonomy
    assert "one taxon (tribe): 'Ipini.' as 'Ipini'" in said(truth)
    assert "'Xyleborus affinis' as 'Xyleborus affinis.'" in said(truth)


def test_class_numbers_are_no_rank(with_taxa):
    rows = [f"{n},{name},{name.split()[0]}\n" for n, name in enumerate(NAMES)]
    assert with_taxa("class,name,genus\n" + "".join(rows)).taxonomy.ranks == ("genus", "species")


def test_what_does_not_fit_is_named(with_taxa):
    assert "1 category not in the taxonomy: 'None'" in said(with_taxa(TAXONOMY, [*NAMES[:2], "None"]))
    assert "lines 2 and 5" in refusal(with_taxa, TAXONOMY + "Ips typographus,,Otherini,,Ips,yes\n")
    assert "names none of" in refusal(with_taxa, TAXONOMY, ["cat", "dog", "cow"])


@pytest.mark.parametrize(
    "spelling",
    [
        *("Ips_typographus", " Ips  typographus ", "IPS TYPOGRAPHUS", "Ips\u00a0typographus", "Ips typographus L."),
        *("Ips typographus (Linnaeus, 1758)", "Ips typographus Knížek, Beaver & Liu, 2015", "Ips typographus De Geer"),
    ],
)
def test_other_spellings_match_both_ways(spelling):
    assert NameIndex(NAMES).find(spelling) == 0
    assert NameIndex([spelling, *NAMES[1:]]).find(NAMES[0]) == 0


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("Ips sp. A", "Ips sp. B"),
        ("Ips sp. A", "Ips sp."),
        ("Ips borealis thomasi", "Ips borealis"),
        ("Great Tit", "Great"),
        ("Ips typographus", "Ips"),
        ("Aus bus Smith, 1900", "Aus bus Jones, 1950"),
        ("Ips species B", "Ips species"),
    ],
)
def test_different_taxa_do_not_match(name, other):
    assert NameIndex([name]).find(other) == NameIndex([other]).find(name) == -1


def test_classes_that_differ_only_in_case_stay_two(truth_of):
    truth = truth_of(coco(names=["Ant", "ant", "NA"]))
    labels, _, notes = join_labels(["ant", "Ant", "ANT", "NA"], truth)
    assert labels["category_id"].tolist() == [1, 0, -1, 2]
    assert "more than one category fits: 'ANT'" in "".join(notes)


@pytest.fixture
def read_records(with_taxa, read):
    return lambda records: read("\n".join(map(json.dumps, records)), "records.jsonl", on=with_taxa(TAXONOMY))


def test_records_join_specimens(read_records):
    species = {"taxon": "xyleborus_affinis", "prob": 0.25, "score": 1}
    found = read_records([record(4, embedding=[1, 2]), record(1, embedding=[3, 4], depth=3, species=species)])
    assert found.specimen_ids.tolist() == [3, 0]
    assert found.records.taxon.tolist() == [["Ipini", "Ips", NAMES[0]], ["Ipini", "Ips", NAMES[2]]]
    assert found.records.prob.tolist() == [[0.75] * 3, [0.75, 0.75, 0.25]]
    assert found.records.score.tolist() == [[0.5] * 3, [0.5, 0.5, 1]]
    assert (found.records.depth.tolist(), found.records.embeddings.tolist()) == ([2, 3], [[1, 2], [3, 4]])
    assert found.card.label_space.lineages == (("Ipini", "Ips", NAMES[0]),)
    assert found.images["status"].tolist() == ["processed", "processed", "not_reached", "not_reached", "empty"]
    assert "10 specimens without a record" in said(found)


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (record(1), "duplicate of line 1"),
        (record(2, depth=4), '"depth" is 4'),
        (record(2, genus=None), '"genus" is None'),
        (record(2, genus={"taxon": "Ips", "prob": 75, "score": 0.5}), '"prob" is 75'),
        (record(2, embedding=[1.0]), "in every record or in none"),
    ],
)
def test_a_faulty_record_is_placed(read_records, second, cause):
    message = refusal(read_records, [record(1), second])
    assert "records.jsonl, line 2" in message
    assert cause in message
