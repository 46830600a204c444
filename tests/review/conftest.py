"""`deadpan review` as a child process, and Chromium to look at its page."""

import json
import os
import re
import subprocess
import sys
import urllib.error
import urllib.request

import pytest
from selenium import webdriver

from fixtures.services import running
from servers.process import require, wait_until


class Review:
    def __init__(self, folder, arguments):
        command = [sys.executable, "-m", "deadpan", "review", *map(str, arguments)]
        self.process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        announced = re.search(r"http://127\.0\.0\.1:(\d+)/", self.process.stdout.readline())
        assert announced, self.process.communicate()
        self.address, self.port = announced.group(0, 1)

    def request(self, path, body=None, **headers):
        """The status and the body."""
        headers = {"Content-Type": "application/json"} | {name.replace("_", "-"): v for name, v in headers.items()}
        request = urllib.request.Request(self.address + path, body and json.dumps(body).encode(), headers)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    @property
    def post(self):
        """The one on show, or None after a second with nothing to show."""
        post = json.loads(self.request("state")[1])["post"]
        return post and post | {"text": "".join(piece for piece, _ in post["pieces"])}

    def label(self, choose):
        """Label the next post as `choose(text)` says, and return its text."""
        post = wait_until(lambda: self.post, "a post")
        assert self.request("labels", {"key": post["key"], "label": choose(post["text"])})[0] == 200
        return post["text"]

    def kill(self):
        self.process.kill()
        return self.process.communicate()


@pytest.fixture
def start_review(tmp_path):
    started = []

    def start(*arguments):
        started.append(Review(tmp_path, arguments))
        return started[-1]

    yield start
    for review in started:
        review.kill()


def _chromium(folder):
    options = webdriver.ChromeOptions()
    options.binary_location = require("chromium", "the review page's test")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    arguments = ["--headless", "--window-size=1000,760", "--disable-dev-shm-usage", f"--user-data-dir={folder}"]
    arguments += ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    for argument in arguments + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(argument)
    return webdriver.Chrome(options, webdriver.ChromeService(require("chromedriver", "the review page's test")))


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with running(_chromium, tmp_path_factory.mktemp("chromium")) as driver:
        yield driver
