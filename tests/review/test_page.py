"""`deadpan review`, in a real browser and over real Kafka."""

import json
import signal

import psutil
import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By

from deadpan import Detector
from deadpan.records.post import Post
from deadpan.review.record import ReviewRecord
from servers.process import wait_until

MARKUP = '<img src=x onerror="document.title=1"> </p><script>document.title=1</script> &amp; that is all /s'
POSTS = [
    {"text": "Thanks a lot, really helpful /s", "context": "Your flight is cancelled.", "lang": "en", "id": "a"},
    {"text": MARKUP, "context": "<b>bold</b>", "lang": "en"},
    {"text": "Qué buen servicio, gracias /s", "lang": "es", "country": "MX"},
    {"text": "Der Zug fährt um neun", "lang": "de"},
    {"text": "Is gate 12 open yet?", "lang": "en"},
    {"text": "Funny how it only rains on Sundays /s", "lang": "en"},
]
FAST = ("--profile", "fast")


class Page:
    def __init__(self, browser, address):
        self.browser = browser
        browser.get(address)

    def __getitem__(self, name):
        return self.browser.find_element(By.ID, name).text

    def shows(self, name, text):
        wait_until(lambda: text in self[name], lambda: f"{text!r}, not {self[name]!r}", 30)

    def press(self, key, then):
        ActionChains(self.browser).send_keys(key).perform()
        self.shows("text", POSTS[then]["text"])


@pytest.fixture
def labels(tmp_path):
    return lambda: [json.loads(line) for line in (tmp_path / "labels.jsonl").read_text().splitlines()]


def test_a_sitting_with_undo_a_skip_and_a_kill_leaves_labels_that_evaluate_takes(
    browser, start_review, jsonl, labels, command
):
    posts = jsonl([*POSTS[:2], POSTS[0] | {"id": "a copy"}, {"text": " "}, *POSTS[2:]])
    review = start_review(posts, *FAST, "--port", 0)
    page = Page(browser, review.address)
    page.shows("text", POSTS[0]["text"])
    assert (page["parent"], page["model"].split("\n")[0]) == ("Your flight is cancelled.", "Mock praise")
    assert [mark.text for mark in browser.find_elements(By.CSS_SELECTOR, "mark.towards")] == ["/s"]
    page.press("3", then=1)
    assert (page["score"], page["last-label"]) == ("Model right on 0 of 1", "Sincere praise")
    page.press("u", then=0)
    assert (labels(), page["score"]) == ([], "")
    page.press("1", then=1)
    assert (page["text"], page["parent"], browser.title) == (MARKUP, "<b>bold</b>", "deadpan review")
    assert browser.find_elements(By.CSS_SELECTOR, "article :is(img, script), #parent b") == []
    page.press("5", then=2)
    page.press("3", then=3)
    fetched = browser.execute_script("return performance.getEntriesByType('resource').map(each => each.name)")
    assert {name.removeprefix(review.address) for name in fetched} == {"page.css", "page.js", "state", "labels"}
    assert browser.get_log("browser") == []

    review.kill()
    ActionChains(browser).send_keys("1").perform()
    page.shows("problem", "is not answering")
    review = start_review(posts, *FAST, "--port", review.port)
    wait_until(lambda: not page["problem"], "the page to come back by itself")
    assert (page["text"], page["progress"]) == (POSTS[3]["text"], "2 labelled in labels.jsonl, 1 skipped")
    page.press("4", then=4)
    page.press("s", then=5)
    page.press("z", then=4)
    page.press("5", then=5)
    browser.find_element(By.CSS_SELECTOR, "[data-label=other_irony]").click()
    page.shows("empty", "All done")
    assert page["score"] == "Model right on 1 of 3"

    names = ("text", "context", "lang", "irony", "praise", "mock_praise", "reason")
    assert [tuple(row[name] for name in names) for row in labels()] == [
        (POSTS[0]["text"], "Your flight is cancelled.", "en", 1, 0, 1, "file"),
        (POSTS[2]["text"], None, "es-MX", 0, 1, 0, "file"),
        (POSTS[3]["text"], None, "de", 0, 0, 0, "file"),
        (POSTS[5]["text"], None, "en", 1, 0, 0, "file"),
    ]
    result = command("evaluate", "labels.jsonl", *FAST, "--resamples", 0, "--json-out", "-").json
    assert {name: route["rows"] for name, route in result["routes"].items()} == {"en": 2, "es-MX": 1}
    review.process.send_signal(signal.SIGINT)
    assert (review.process.communicate(), review.process.returncode) == (("labels.jsonl holds 4 labels.\n", ""), 0)


def test_a_topic_is_shown_newest_first_and_followed(browser, start_review, kafka, labels, command):
    flags, topic = Detector("fast").score_many(POSTS), kafka.topic("review")

    def record(row, *details):
        return ReviewRecord.of(Post(POSTS[row]["text"]), flags[row], *details).encode()

    kafka.produce(topic, [record(0, "inversion", 2.5), b"not a record", record(4, "disagreement", 1, flags[0])])
    connection = (*FAST, "--brokers", kafka.address, "--port", 0)
    page = Page(browser, start_review("--review-topic", topic, *connection).address)
    page.shows("text", POSTS[4]["text"])
    assert (page["reason"], page["candidate"].split("\n")[0]) == ("Disagreement", "Mock praise")
    page.press("4", then=0)
    ActionChains(browser).send_keys("1").perform()
    page.shows("empty", "Waiting for posts")
    kafka.produce(topic, [record(2, "random", 40), record(0, "inversion")])
    page.shows("text", POSTS[2]["text"])
    assert [(row["reason"], row["stands_for"]) for row in labels()] == [("disagreement", 1), ("inversion", 2.5)]

    posts = kafka.topic()
    kafka.produce(posts, POSTS)
    for name, cause in ((posts, "holds no review records"), (kafka.name(), "no topic named")):
        assert cause in command("review", "--review-topic", name, *connection, "--labels", "other.jsonl").refusal


def test_only_the_pages_own_requests_are_answered(start_review, jsonl, labels, command):
    posts = jsonl(POSTS)
    review = start_review(posts, *FAST, "--port", 0)
    assert {each.laddr.ip for each in psutil.Process(review.process.pid).net_connections()} == {"127.0.0.1"}
    label = {"key": review.post["key"], "label": "other"}
    strangers = [
        {"Host": f"other.example:{review.port}"},
        {"Host": "localhost.other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
    ]
    for headers in strangers:
        assert (review.request("state", **headers)[0], review.request("labels", label, **headers)[0]) == (403, 403)
    assert review.request("labels", label, Content_Type="text/plain")[0] == 415
    assert review.request("labels", label | {"label": "spam"})[0] == 400
    assert labels() == []
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert [review.request("labels", label, **tunnel)[0] for _ in range(2)] == [200, 409]
    assert len(labels()) == 1
    assert "another review is writing to labels.jsonl" in command("review", posts, *FAST, "--port", 0).refusal
    assert f"cannot listen on port {review.port}" in command("review", posts, *FAST, "--port", review.port).refusal


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "name a file of posts, or the worker's --review-topic"),
        (["missing.csv"], "missing.csv"),
        (["posts.csv", "--text-column", "body"], "'body'"),
        (["posts.csv", "--labels", "labels.csv"], "end its name in .jsonl"),
        (["posts.jsonl", "--labels", "posts.jsonl"], "the file of posts itself"),
        (["posts.csv", "--labels", "posts.jsonl"], "posts.jsonl, line 1 is not a label"),
        (["posts.csv", "--brokers", "localhost:1"], "--brokers does nothing with a file"),
        (["--review-topic", "review", "--sheet", "one"], "--sheet does nothing with a topic"),
    ],
)
def test_a_mistake_gets_one_line_and_harms_no_file(command, tmp_path, arguments, cause):
    (tmp_path / "posts.csv").write_text("text\nBravo\n")
    (tmp_path / "posts.jsonl").write_text('{"text":"Bravo"}')
    assert cause in command("review", *arguments, *FAST, "--port", 0).refusal
    assert (tmp_path / "posts.jsonl").read_text() == '{"text":"Bravo"}'
