"""The sentences that open the Overview, `metrics` and the report, against counts made apart from the product."""

import re
import shlex

import numpy as np
import pytest
from typer.testing import CliRunner

from core.analysis.conclusions.conclusion import Conclusion, percent
from core.analysis.review import queues
from core.cli import app
from core.handles import conclusions, scoreboard, summaries
from core.scoring.review import RANDOM_QUEUE
from tests import cases


def by_topic(run, conf=None):
    said = conclusions.whole(run, conf)
    return {"basis": said.basis} | {own.topic: f"{own.headline} {own.detail}" for own in said.found}


def detector(workspace, folder, truth, boxes, *, images, names=("beetle",), name="run"):
    """One box a row: (image, category, slot) for a label, with a score for a detection."""

    def place(slot):
        return (10 + 60 * (slot % 15), 10 + 60 * (slot // 15), 40, 40)

    labels = cases.coco([(i, c, place(slot)) for i, c, slot in truth], images=images, categories=names)
    found = cases.results([(i, c, place(slot), score) for i, c, slot, score in boxes])
    cases.add(workspace, folder, labels, found, name=name, dataset=name)
    return workspace.open_run(name)


@pytest.mark.parametrize(("name", "level"), [("boxes", None), ("boxes", "image"), ("crops", None)])
@pytest.mark.parametrize(("conf", "season"), [(0.5, None), (0.7, "winter")])
def test_the_first_sentence_holds_the_rows_own_counts(study, name, level, conf, season):
    rows = study.rows.query("season == @season") if season else study.rows
    given = rows[(rows["score"] >= conf) & (rows["boxed"] | (name == "crops"))]
    right = int((given["true"] == given["named"]).sum())
    run = study.workspace.open_run(name).at_level(level).within(where=season and {"season": season})
    said = by_topic(run, conf)
    assert f"Judged on {len(rows)} images" in said["basis"] and ("season=winter" in said["basis"]) == bool(season)
    assert f"{right / len(rows):.0%} of the" in said["How good"]
    assert f"That is {right} of {len(rows)} labelled, and {len(given) - right} of {len(given)} " in said["How good"]
    assert f"It counts {len(given)}{' records' * bool(level)} where the labels hold {len(rows)}." in said["Counts"]
    recall = run.metrics(conf, intervals=True).rows[0]["named_recall"]
    assert f"expect {recall.low:.0%} to {recall.high:.0%} right" in said["How good"]
    assert conclusions.quick(run, conf).found == conclusions.whole(run, conf).found[:1]


def test_the_foggy_site_and_the_commonest_mistake_are_named(study):
    rows, said = study.rows, by_topic(study.workspace.open_run("unnamed"), 0.3)
    foggy = rows.query("site == 'S3'")["boxed"].mean()
    assert said["Weak spots"].startswith(f"It does worse where site is S3. There, it finds {foggy:.0%} (likely")
    assert f"All its mistakes are specimens that it never boxes. It makes {(~rows['boxed']).sum()}." in said["Mistakes"]
    assert f"No score is below {rows.query('boxed')['score'].min()}," in said["Mistakes"]
    flawless = by_topic(study.workspace.open_run("perfect"))
    assert "100% of the specimens, and none of its" in flawless["How good"] and "Mistakes" not in flawless


def test_errors_that_cancel_in_the_total_are_found_by_species(workspace, tmp_path):
    """Every second deer is called a boar. The lynx is always missed, but there are only three."""
    truth = [(n, c, c) for n in range(1, 81) for c in (1, 2, 3)] + [(n, 4, 4) for n in (1, 2, 3)]
    boxes = [(n, 2 if c == 1 and n % 2 else c, c, 0.9) for n, c, _ in truth if c != 4]
    said = by_topic(detector(workspace, tmp_path, truth, boxes, images=80, names=("deer", "boar", "fox", "lynx")))
    assert "deer (40 for 80 labelled) and boar (120 for 80 labelled)" in said["Counts"]
    assert "errors cancel across taxa. It counts 240 where the labels hold 243." in said["Counts"]
    assert said["Weakest taxa"].startswith("It is weakest on deer, with 50% right. That is 40 of 80")
    assert "It takes 40 for boar. 1 of the 4 cannot be judged" in said["Weakest taxa"]
    assert "lynx" not in " ".join(said.values())
    assert said["Next step"].startswith("Correct its counts with a survey")


def test_a_total_hides_a_rare_taxon_without_any_errors_that_cancel(workspace, tmp_path):
    truth = [(n, 1, slot) for n in range(1, 61) for slot in range(8)] + [(n, 2, 9) for n in range(1, 21)]
    boxes = [(*own, 0.9) for own in truth if own[1] == 1]
    said = by_topic(detector(workspace, tmp_path, truth, boxes, images=60, names=("deer", "lynx")))
    assert said["Counts"].startswith("Its count of lynx is clearly too low.") and "cancel" not in said["Counts"]
    assert "may lack this class" in said["Next step"]


def test_only_the_lowest_taxon_is_called_weakest_and_a_low_one_is_not_passed_over(workspace, tmp_path):
    """Half of 200 deer are found, which is surer than that none of 5 lynx is."""
    truth = [(n, c, c) for n in range(1, 201) for c in (1, 2)] + [(n, 3, 3) for n in range(1, 6)]
    boxes = [(n, c, c, 0.9) for n, c, _ in truth if c == 2 or (c == 1 and n % 2)]
    names = ("deer", "fox", "lynx")
    said = by_topic(detector(workspace, tmp_path, truth, boxes, images=200, names=names))
    assert said["Weakest taxa"].startswith("It does clearly worse on deer, with 50% right.")
    boxes = [(n, c, c, 0.9) for n, c, _ in truth if c != 3]
    said = by_topic(detector(workspace, tmp_path, truth, boxes, images=200, names=names, name="better"))
    assert "clearly worse than the rest. The lowest here is lynx (0 of 5), but that may be" in said["Weakest taxa"]


def test_under_a_taxon_only_its_own_mistakes_count(workspace, tmp_path):
    """Twenty foxes are called deer, two deer are missed, and every image has a stray box that is called a fox."""
    truth = [(n, 1 + (n > 30), 0) for n in range(1, 81)]
    boxes = [(n, 1 + (n > 50), 0, 0.9) for n in range(3, 81)] + [(n, 2, 5, 0.9) for n in range(1, 81)]
    run = detector(workspace, tmp_path, truth, boxes, images=80, names=("deer", "fox"))
    for own in (run, run.at_level("image")):
        said = by_topic(own.within(taxon="deer"))
        assert "give this name wrongly. It does so 20 times, and misses 2 of the 30 labelled." in said["Mistakes"]
    workspace.import_predictions("run", run.provenance["source"], name="plain", class_agnostic=True)
    said = by_topic(workspace.open_run("plain").within(taxon="deer"))
    assert said["How good"].startswith("It finds 93% of the specimens. That is 28 of 30 labelled. ")
    assert said["Mistakes"].startswith("All its mistakes are specimens that it never boxes. It makes 2.")


def test_without_empty_photos_nothing_is_claimed_of_them(workspace, tmp_path):
    truth = [(n, 1, 0) for n in range(1, 41)]
    run = detector(workspace, tmp_path, truth, [(*own, 0.9) for own in truth], images=40)
    said = by_topic(run.at_level("image"))
    assert said["How good"].startswith("It keeps 100% of the images that hold an animal. ")
    assert "No image here is labelled empty" in said["How good"] and "Counts" not in said


def test_a_run_with_every_name_wrong_may_have_been_misread(workspace, tmp_path):
    truth = [(n, c, c) for n in range(1, 41) for c in (1, 2)]
    boxes = [(n, 3 - c, slot, 0.9) for n, c, slot in truth]
    said = by_topic(detector(workspace, tmp_path, truth, boxes, images=40, names=("deer", "fox")))
    assert "joined to the wrong names" in said["Next step"] and not {"Weakest taxa", "Weak spots"} & said.keys()


def test_small_false_alarms_are_not_taken_for_small_specimens(workspace, tmp_path):
    """Every specimen is found, whatever its size."""
    truth = [(n, 1, (100 * k, 0, side, side)) for n in range(1, 61) for k, side in enumerate((10, 20, 40, 80))]
    boxes = [(*own, 0.9) for own in [*truth, *((n, 1, (0, 200, 10, 10)) for n in range(1, 61))]]
    cases.add(workspace, tmp_path, cases.coco(truth, images=60), cases.results(boxes), name="run")
    assert by_topic(workspace.open_run("run"))["Weak spots"].startswith("It does worse with boxes under ")


def test_the_link_to_another_confidence_shows_the_figures_that_were_promised(workspace, tmp_path):
    """Below 0.65 come boxes that have the right place and the wrong name, which a sweep of any name would welcome."""
    truth = [(n, c, c) for n in range(1, 61) for c in (1, 2)]
    run = detector(workspace, tmp_path, truth, [(n, 1, c, 0.9 if c == 1 else 0.6) for n, c, _ in truth], images=60,
                   names=("deer", "fox"))  # fmt: skip
    step = conclusions.whole(run, None).found[-1]
    assert step.detail.startswith("At 0.65 it would get 50% right, with 0% of its answers wrong.")
    printed = CliRunner().invoke(app, shlex.split(step.evidence[0].command)[1:]).stdout
    assert "It finds and names 50% of the specimens, and none of its boxes are wrong." in printed
    assert (step.evidence[0].page, step.evidence[0].parameters) == ("overview", {"conf": "0.65"})


def test_a_model_that_is_even_and_unbiased_is_seldom_accused(workspace, tmp_path):
    """Twelve taxa of unequal number, each missed and invented one time in five. Each claim errs 5% of the time."""
    rng, names, accused = np.random.default_rng(0), tuple(f"t{n}" for n in range(12)), []
    taxa = 1 + rng.choice(12, (600, 4), p=(share := 1 / np.arange(1, 13)) / share.sum())
    truth = [(n + 1, int(c), slot) for n, own in enumerate(taxa) for slot, c in enumerate(own)]
    boxes = [(n, c, slot, 0.9) for n, c, slot in truth if rng.random() > 0.2]
    boxes += [(n, c, slot + 20, 0.9) for n, c, slot in truth if rng.random() < 0.2]
    (tmp_path / "parts.csv").write_text("file_name,part\n" + "".join(f"{n}.jpg,p{n % 10}\n" for n in range(1, 601)))
    labels = cases.coco([(n, c, (60 * slot, 0, 40, 40)) for n, c, slot in truth], images=600, categories=names)
    workspace.add_dataset("run", cases.write_json(tmp_path / "labels.json", labels), metadata=tmp_path / "parts.csv")
    found = cases.results([(n, c, (60 * (slot % 20), 300 * (slot > 19), 40, 40), s) for n, c, slot, s in boxes])
    cases.add(workspace, tmp_path, None, found, dataset="run")
    for part in range(10):
        said = by_topic(workspace.open_run("run").within(where={"part": f"p{part}"}))
        accused += ["weakest on" in said["Weakest taxa"], bool(re.search("counts (run|are clearly)", said["Counts"]))]
    assert sum(accused) <= 1


@pytest.mark.parametrize(
    ("images", "boxes", "step"),
    [
        (4, lambda n: [(0, 0.9)], "Label more images."),
        (60, lambda n: [(0, 0.9), (1, 0.32)], "Try a lower confidence. At 0.3 it would find 100%, with 0% of"),
        (60, lambda n: [(0, 0.9), (1, 0.9), (5, 0.6)], "Try a higher confidence. At 0.65 it would find 100%"),
        (60, lambda n: [(0, 0.9), (1, 0.9), *[(5, 0.95)] * (n % 2)], "Review a sample of its false alarms. 30 of"),
        (60, lambda n: [(0, 0.9), *[(1, 0.9)] * (n % 2)], "Correct its counts with a survey"),
        (60, lambda n: [(0, 0.9), (1, 0.9)], "If that is good enough"),
    ],
)
def test_the_next_step_follows_from_the_figures(workspace, tmp_path, images, boxes, step):
    ids = range(1, images + 1)
    truth, found = [(n, 1, slot) for n in ids for slot in (0, 1)], [(n, 1, *own) for n in ids for own in boxes(n)]
    said = by_topic(detector(workspace, tmp_path, truth, found, images=images))
    assert said["Next step"].startswith(step)
    assert ("too small a sample" in said["basis"]) == (images == 4) == ("expect" not in said["How good"])


def test_a_review_of_random_false_alarms_replaces_the_doubt_about_them(workspace, tmp_path):
    """Half of the twenty that are judged are real, so 120 + 15 of its 150 boxes should be."""
    truth = [(n, 1, slot) for n in range(1, 61) for slot in (0, 1)]
    boxes = [*((*own, 0.9) for own in truth), *((n, 1, 5, 0.95) for n in range(1, 31))]
    run = detector(workspace, tmp_path, truth, boxes, images=60)
    assert "Some of its 30 boxes on no label may be real" in by_topic(run)["Mistakes"]
    printed, task = CliRunner().invoke(app, ["metrics", "run"]).stdout, run._task
    drawn = queues.waiting(task, RANDOM_QUEUE, run._scope, 0.5, voters=()).places[["image_id", *"xywh"]]
    shared = {"target": "box", "label": "beetle", "note": "", "queue": RANDOM_QUEUE, "run_id": task.stored.id}
    given = [
        row | shared | {"verdict": ("real", "false_alarm")[n % 2]} for n, row in enumerate(drawn.to_dict("records"))
    ]
    task.stored.store.journal.add_verdicts(task.dataset.id, given)
    said = by_topic(run)
    assert "review of 20 random false alarms, 90% of its boxes are on a real specimen" in said["Mistakes"]
    assert not said["Next step"].startswith("Review") and "before your verdicts" in said["basis"]
    assert "By your" not in printed and "By your" in " ".join(
        CliRunner().invoke(app, ["metrics", "run"]).stdout.split()
    )


def test_it_is_judged_where_it_was_neither_trained_nor_tuned(workspace, tmp_path):
    for split, images in (("train", 30), ("val", 20), ("test", 10)):
        labels = cases.coco([(n, 1, (0, 0, 40, 40)) for n in range(1, images + 1)], images=images)
        cases.write_json(tmp_path / "labels" / f"{split}.json", labels)
        boxes = cases.results([(n, 1, (0, 0, 40, 40), 0.6) for n in range(1, images)])
        cases.write_json(tmp_path / "boxes" / f"{split}_predictions.json", boxes)
    workspace.add_dataset("data", tmp_path / "labels")
    workspace.import_predictions("data", tmp_path / "boxes", name="run")
    run = workspace.open_run("run")
    said = by_topic(run)
    assert "10 images of the split test" in said["basis"] and said["Elsewhere"] == " On val, it finds 95%."
    printed = CliRunner().invoke(app, ["metrics", "run"])
    assert "It is a small sample" in printed.stdout and "treat with care: train, val." in printed.stderr
    assert CliRunner().invoke(app, ["metrics", "run", "--split", "test"]).output.lower().count("small sample") == 1
    run.within(split="test").threshold(best_f1=True, save=True)
    assert "split val" in (basis := by_topic(run)["basis"]) and "chosen" not in basis
    assert "chosen on this split" in by_topic(run.within(split="test"))["basis"]
    assert "chosen" not in by_topic(run.within(split="test"), 0.2)["basis"]
    trained = by_topic(run.within(split="train"))
    assert "This is the training split" in trained["basis"] and "not trained on" in trained["Next step"]


def test_without_labels_it_follows_the_survey(study, tmp_path):
    rows = study.rows.query("boxed")
    rows.rename(columns={"named": "label"})[["file_name", "label", "score"]].to_csv(tmp_path / "seen.csv", index=False)
    study.workspace.import_predictions("new", tmp_path / "seen.csv", name="seen", unlabelled=True)
    run, counts = study.workspace.open_run("seen"), rows.query("score >= 0.5")["named"].value_counts()
    said = by_topic(run)
    assert f"It reports {counts.sum()} records of 4 " in said["Found"]
    assert f"The commonest are {counts.index[0]} ({counts.iloc[0]})" in said["Found"]
    assert f"would leave {(rows['score'] >= 0.7).sum()}." in said["Doubt"]
    assert "not been checked" in said["Counts"] and said["Next step"].startswith("Check a small random sample.")
    before = conclusions.version(run)
    run.survey.draw(20)
    assert "20 of the 20 drawn" in by_topic(run)["Next step"] and conclusions.version(run) != before
    assert by_topic(run, 1.0)["Found"].startswith("Nothing reaches the confidence.")


@pytest.mark.parametrize("name", ["boxes", "crops", "clips"])
def test_metrics_and_the_report_open_alike_and_the_commands_run(study, name):
    def taxonlens(*words):
        result = CliRunner().invoke(app, ["-w", str(study.workspace.folder), *words], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    run = study.workspace.open_run(name).within(where=["season=winter"])
    said, printed = conclusions.whole(run, None), taxonlens("metrics", name, "--where", "season=winter")
    assert printed.startswith(summaries.opening(run, None))
    report, marked = scoreboard.report_text(run, None, None), summaries.opening(run, None, markdown=True)
    assert f"- **{said.found[0].headline}** " in marked
    assert report.index(said.found[0].headline) < report.index("<h2")
    assert set(re.findall(r'href="#(.*?)"', report)) <= set(re.findall(r'id="(.*?)"', report))
    for command in {way.command for own in said.found for way in own.evidence}:
        if re.match("taxonlens (metrics|slices|threshold)", command):
            assert "--where season=winter" in command
            taxonlens(*shlex.split(command)[1:])


def test_shares_are_not_rounded_to_all_or_none_and_names_stay_whole():
    shares = (0, 0.0002, 0.004, 0.5, 0.996, 0.9999, 1)
    assert list(map(percent, shares)) == ["0%", "under 0.1%", "0.4%", "50%", "99.6%", "over 99.9%", "100%"]
    spans = Conclusion("", "", "", italic=["Ips", "Ips (x)"]).spans("Ipswich, Ips (x) and Ips")
    assert spans == [("Ipswich, ", False), ("Ips (x)", True), (" and ", False), ("Ips", True)]
