"""Label with a teacher on loopback, train a scorer, and build with it."""

import json
import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from click.testing import CliRunner

from finepdfs_assets.cli import main
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.settings.quality import QualitySettings
from finepdfs_assets.stages.quality.fitting import compute_sample_weights
from finepdfs_assets.stages.quality.models import resolve_scorers
from finepdfs_assets.stages.quality.teacher import parse_grade
from tests.stages.quality.texts import ADVERT
from tests.support import generate_prose, read_rows, write_jsonl


class MockTeacher(BaseHTTPRequestHandler):
    """Scores advertisements highly, unlike the bundled scorer."""

    def do_GET(self):
        self.send_json({"data": [{"id": "teacher"}]})

    def do_POST(self):
        prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][0]["content"]
        self.server.requests.append((prompt, self.headers["Authorization"]))
        response_text = (
            self.server.response_text or f"Score: 2 would be unfair.\n**Score:** {5 if 'jackets' in prompt else 1}"
        )
        self.send_json({"choices": [{"message": {"content": response_text}, "finish_reason": "stop"}]})

    def send_json(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def teacher():
    with ThreadingHTTPServer(("127.0.0.1", 0), MockTeacher) as server:
        server.requests, server.response_text = [], None
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def corpus(build, tmp_path_factory):
    directory = tmp_path_factory.mktemp("recipe")
    texts = [
        f"{generate_prose(n, 8)} {ADVERT['eng_Latn'] if n % 8 == 0 else ''} Write to ann{n}@school.edu."
        for n in range(120)
    ]
    build(
        directory / "corpus", write_jsonl(directory / "a.jsonl", [{"text": t} for t in texts]), **{"ocr.engine": "none"}
    )
    return directory / "corpus"


def run_cli(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)


def run_label(corpus, teacher, output_path, *arguments, **options):
    server = ("--url", f"http://127.0.0.1:{teacher.server_port}/v1", "--model", "teacher", "--concurrency", 2)
    return run_cli("label", "--corpus", corpus, *server, "--out", output_path, *arguments, **options)


def test_trained_scorer_reproduces_the_teachers_scores(build, corpus, teacher, tmp_path):
    assert not any("jackets" in row["text"] for row in read_rows(corpus, "edu"))
    assert run_label(corpus, teacher, tmp_path / "labels.jsonl", env={"FINEPDFS_TEACHER_API_KEY": "k"}).exit_code == 0
    assert {key for _, key in teacher.requests} == {"Bearer k"}
    assert not any("@school.edu" in prompt for prompt, _ in teacher.requests)
    result = run_cli("train-scorer", tmp_path / "labels.jsonl", "--out", tmp_path / "mine.npz")
    assert (result.exit_code, "Spearman" in result.output) == (0, True)
    build(corpus, **{"quality.edu_model": str(tmp_path / "mine.npz")})
    assert ["jackets" in row["text"] for row in read_rows(corpus, "edu")] == [True] * 12


def test_labelling_resumes_after_a_partial_line(corpus, teacher, tmp_path):
    output_path = tmp_path / "labels.jsonl"
    run_label(corpus, teacher, output_path, "--count", 10)
    output_path.write_bytes(output_path.read_bytes()[:-200])
    run_label(corpus, teacher, output_path, "--count", 15, "--language", "ENG_latn")
    assert len(teacher.requests) == 10 + 6
    assert len({json.loads(line)["id"] for line in output_path.read_text().splitlines()}) == 15


def test_file_of_another_teacher_or_rubric_is_rejected(corpus, teacher, tmp_path):
    run_label(corpus, teacher, output_path := tmp_path / "labels.jsonl", "--count", 2)
    (tmp_path / "rubric.txt").write_text("5 is for jackets.")
    assert "another rubric" in run_label(corpus, teacher, output_path, "--rubric", tmp_path / "rubric.txt").output
    output_path.write_text(output_path.read_text().replace('"teacher"', '"earlier"'))
    assert "another labeller" in run_label(corpus, teacher, output_path).output


def test_labelling_aborts_early_if_the_teacher_returns_no_grades(corpus, teacher, tmp_path):
    teacher.response_text = "It is quite good."
    result = run_label(corpus, teacher, tmp_path / "labels.jsonl")
    assert (result.exit_code, "quite good" in result.output) == (1, True)
    assert len(teacher.requests) < 30


def test_unrelated_output_file_is_not_modified(corpus, teacher, tmp_path):
    (tmp_path / "notes.txt").write_text("my notes")
    assert run_label(corpus, teacher, tmp_path / "notes.txt").exit_code == 1
    assert (tmp_path / "notes.txt").read_text() == "my notes"


@pytest.mark.parametrize(
    ("response_text", "grade"),
    [("Educational score: 3", 3), ('{"score": 4.5}', 4.5), ("SCORE = 2/5.", 2), ("Score: 10", None), ("3", None)],
)
def test_grade_is_parsed_from_common_formats(response_text, grade):
    assert parse_grade(response_text) == grade


def test_rare_grades_get_more_weight():
    weights = compute_sample_weights(np.array([1.0] * 90 + [4.2] * 10))
    assert weights[-1] / weights[0] == pytest.approx(3)


def test_labels_with_bom_and_crlf_give_the_same_scorer(tmp_path):
    labels = [(generate_prose(n, 3), n % 6) for n in range(60)]
    write_jsonl(tmp_path / "a.jsonl", [{"text": text, "score": score} for text, score in labels])
    random.Random(0).shuffle(labels)
    lines = (json.dumps({"Text": text, "Score ": str(score)}) for text, score in labels)
    (tmp_path / "b.JSONL").write_bytes("\r\n\r\n".join(lines).encode("utf-8-sig"))
    for name in ("a.jsonl", "b.JSONL"):
        assert run_cli("train-scorer", tmp_path / name, "--out", tmp_path / f"{name[0]}.npz").exit_code == 0
    np.testing.assert_array_equal(*(np.load(tmp_path / name)["quality"] for name in ("a.npz", "b.npz")))


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([{"text": "a", "grade": 1}], "no `score` among text, grade"),
        ([{"text": "a", "score": "1"}, {"text": "b", "score": "high"}], "row 2"),
        ([{"text": "a", "score": 1}, {"text": "b"}], "row 2"),
        ([{"text": "a", "score": 1}], "at least 50"),
        ([{"text": str(n), "score": 1} for n in range(60)], "nothing to learn"),
        ([], "There are 0 different texts"),
    ],
)
def test_invalid_labels_are_rejected_with_their_cause(tmp_path, records, cause):
    result = run_cli("train-scorer", write_jsonl(tmp_path / "a.jsonl", records), "--out", tmp_path / "a.npz")
    assert (result.exit_code, cause in result.output, (tmp_path / "a.npz").exists()) == (1, True, False)


def test_invalid_scorer_file_is_rejected(tmp_path):
    np.savez(tmp_path / "other.npz", quality=np.zeros(3))
    (tmp_path / "text.npz").write_text("no")
    for name in ("other.npz", "text.npz"):
        with pytest.raises(FinepdfsError, match="not a scorer"):
            resolve_scorers(QualitySettings(edu_model=str(tmp_path / name)), "eng_Latn")
