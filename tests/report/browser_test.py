"""Opens the pages that build/lockstep writes in headless Chromium, and uses them as people do."""

import itertools
import json
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

from browser import Browser

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
CORPUS = ROOT / "tests/corpus"
LONG_RING = ROOT / "tests/report/data/long_ring.hlo"

# How many pixels of a plot have one of the page's colours, and where on the screen the middle one is.
PIXELS = """((kind, name) => {
  const canvas = document.querySelector(`.${kind} .stage canvas`);
  canvas.scrollIntoView({ block: "center" });
  const sample = document.createElement("canvas").getContext("2d");
  sample.fillStyle = getComputedStyle(canvas).getPropertyValue(`--${name}`);
  sample.fillRect(0, 0, 1, 1);
  const words = (context, ...box) => new Uint32Array(context.getImageData(0, 0, ...box).data.buffer);
  const [wanted] = words(sample, 1, 1);
  const found = [];
  words(canvas.getContext("2d"), canvas.width, canvas.height)
    .forEach((pixel, i) => pixel === wanted && found.push(i));
  const middle = found[Math.floor(found.length * 0.51)];
  const { x, y } = canvas.getBoundingClientRect();
  return { count: found.length, x: x + middle % canvas.width, y: y + middle / canvas.width };
})"""

# Redraws the plan, and gives each text that it then has, with the pixels that the text takes.
LABELS = """(async () => {
  const canvas = document.querySelector(".plan .stage canvas");
  const context = canvas.getContext("2d");
  const labels = [];
  context.fillText = (text, x, y, room) => {
    const size = context.measureText(text);
    const [left, top] = [x - size.actualBoundingBoxLeft, y - size.actualBoundingBoxAscent];
    const right = Math.min(x + size.actualBoundingBoxRight, left + room);
    labels.push({ text, left, right, top, bottom: y + size.actualBoundingBoxDescent });
    CanvasRenderingContext2D.prototype.fillText.call(context, text, x, y, room);
  };
  document.querySelector(".plan input").dispatchEvent(new Event("input"));
  await new Promise(requestAnimationFrame);
  delete context.fillText;
  return labels;
})()"""


def write_chain(folder: Path, length: int, misplaced: int) -> list[str | Path]:
    """A module whose values are each needed for two steps, with one of them on its operand."""
    module = ["HloModule m, is_scheduled=true", "ENTRY e {", "v0 = f32[4,4] parameter(0)"]
    plan = ["BufferAssignment:", "allocation 0: size 64, parameter 0, shape |f32[4,4]| at ShapeIndex {}:"]
    plan.append(" value: <0 v0 @0> (size=64,offset=0): f32[4,4]")
    plan.append(f"allocation 1: size {64 * (length + 1)}, maybe-live-out:")
    for i in range(1, length + 1):
        module.append(f"v{i} = f32[4,4] add(v{i - 1}, v{max(i - 2, 0)})")
        offset = 64 * (i - 1 if i == misplaced else i)
        plan.append(f" value: <{i} v{i} @0> (size=64,offset={offset}): f32[4,4]")
    (folder / "chain.hlo").write_text("\n".join([*module, "}"]))
    (folder / "chain.txt").write_text("\n".join(plan))
    return [folder / "chain.hlo", "--plan", folder / "chain.txt"]


def write_tuples(folder: Path, length: int, misplaced: int) -> list[str | Path]:
    """A module with three values to a step: a tuple, a large array and a small one."""
    module = ["HloModule m, is_scheduled=true", "ENTRY e {"]
    plan = ["BufferAssignment:", f"allocation 0: size {96 * length}, maybe-live-out:"]
    for i in range(length):
        operand = f"v{i - 1}" if i > 0 else ""
        module.append(f'v{i} = (f32[16], f32[]) custom-call({operand}), custom_call_target="f"')
        for j, (index, size, within) in enumerate([("", 16, 0), ("0", 64, 16), ("1", 4, 80)]):
            offset = within + 96 * (i - 1 if (i, index) == (misplaced, "0") else i)
            plan.append(f" value: <{3 * i + j} v{i}{{{index}}} @0> (size={size},offset={offset}): ()")
    (folder / "tuples.hlo").write_text("\n".join([*module, "}"]))
    (folder / "tuples.txt").write_text("\n".join(plan))
    return [folder / "tuples.hlo", "--plan", folder / "tuples.txt"]


class PageTest(unittest.TestCase):
    folder: Path
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="lockstep pages ", ignore_cleanup_errors=True)
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        cls.browser = Browser(cls.folder / "profile")
        cls.addClassCleanup(cls.browser.close)

    def open(self, status: int, *words: str | Path) -> None:
        page = self.folder / f"{self.id()}.{len(list(self.folder.iterdir()))}.html"
        command = [ROOT / "build/lockstep", *words, "--report", page]
        ending = subprocess.run(command, capture_output=True, check=False, cwd=self.folder)
        self.assertEqual(ending.returncode, status, ending.stderr)
        self.browser.open(page)
        self.assert_quiet()

    def assert_quiet(self) -> None:
        """No script has failed, nothing was refused, and nothing was asked for but the page."""
        self.browser.evaluate("null")
        self.assertEqual(self.browser.seen("Runtime.exceptionThrown"), [])
        entries = [seen["entry"] for seen in self.browser.seen("Log.entryAdded")]
        self.assertEqual([entry for entry in entries if entry["level"] == "error"], [])
        self.assertEqual(len(self.browser.seen("Network.requestWillBeSent")), 1)

    def tearDown(self) -> None:
        self.assert_quiet()

    def texts(self, selector: str) -> Any:
        nodes = f"document.querySelectorAll({json.dumps(selector)})"
        return self.browser.evaluate(f"[...{nodes}].map((node) => node.textContent)")

    def pixels(self, kind: str, colour: str) -> Any:
        return self.browser.evaluate(f"{PIXELS}('{kind}', '{colour}')")

    def point_at(self, kind: str, colour: str) -> str:
        spot = self.pixels(kind, colour)
        self.assertGreater(spot["count"], 0, colour)
        self.browser.mouse("Moved", spot["x"], spot["y"])
        return "\n".join(self.texts(f".{kind} .tooltip:not([hidden]) div"))

    def click(self, selector: str, text: str = "") -> None:
        nodes = f"[...document.querySelectorAll({json.dumps(selector)})]"
        self.browser.evaluate(f"{nodes}.find((node) => node.textContent.includes('{text}')).click()")

    def search(self, selector: str, text: str) -> None:
        self.browser.evaluate(f"document.querySelector('{selector} input').select()")
        self.browser.call("Input.insertText", text=text)
        self.browser.call("Input.dispatchKeyEvent", type="keyDown", key="Enter")

    def test_deadlock(self) -> None:  # execute.9
        self.open(1, "run", EXAMPLES / "deadlock.hlo")
        self.assertEqual(self.texts("h1 .badge, h2 .rule"), ["Finding", "execute.9"])
        self.assertIn("recv-done(receiving)", self.texts(".line.marked")[0])
        self.assertEqual(self.texts(".annotation .source"), ["pipeline.py:31"] * 3)
        self.assertEqual(self.texts(".notes li"), ["inputs were drawn from seed 0"])
        self.assertEqual(len(self.texts(".wait.root")), 3)
        self.assertEqual(self.texts(".node text:not(.detail)"), ["device 0", "device 2", "device 1"])
        self.assertIn("device 1: still waits here", self.point_at("devices", "red-soft"))

    def test_cycle_of_hundreds(self) -> None:
        pairs = ",".join(f"{{{i},{(i + 1) % 500}}}" for i in range(500))
        text = (EXAMPLES / "deadlock.hlo").read_text().replace("partitions=3", "partitions=500")
        (self.folder / "ring.hlo").write_text(text.replace("{0,1},{1,2},{2,0}", pairs))
        self.open(1, "check", "ring.hlo")
        self.assertEqual(self.texts(".node.elided text")[0], "490 more devices")
        self.assertEqual(self.texts(".cut"), ["Of 500 devices that wait, 10 are drawn."])
        self.click(".devices button", "Show all")
        self.assertRegex(self.point_at("devices", "violet"), r"device 2\d\d:")

    def test_no_verdict_still_has_a_timeline_that_says_what_was_cut(self) -> None:
        self.open(3, "run", LONG_RING, "--max-steps", "1500")
        self.assertEqual(self.texts("h1 .badge"), ["No verdict"])
        self.assertIn("limit of 1500 loop steps", self.texts(".refusal")[0])
        self.assertIn("Only the beginning and the end", self.texts(".cut")[0])
        self.assertIn("in flight", self.point_at("devices", "violet"))
        self.assertGreater(self.pixels("devices", "ink")["count"], 100)

    def test_results(self) -> None:  # execute.3
        module = CORPUS / "field/open_chain/module.hlo"
        self.open(1, "run", module, "--backend", "mutant:open-chain-drops-data")
        self.assertIn("device 1, result 0: 3 elements", self.point_at("results", "red-soft"))
        self.assertIn("device 0, result 0: agrees", self.point_at("results", "green-soft"))

    def test_plan_in_light_and_dark(self) -> None:  # plan.2
        self.open(1, "check", EXAMPLES / "dump")
        self.addCleanup(self.browser.prefer, "light")
        backgrounds = set()
        for scheme in ("light", "dark"):
            self.browser.prefer(scheme)
            backgrounds.add(self.browser.evaluate("getComputedStyle(document.body).background"))
            self.assertGreater(self.pixels("plan", "red")["count"], 4000)
            self.assertIn("in flight from shift to shifted", self.point_at("plan", "violet-soft"))
            self.assertGreater(self.pixels("plan", "violet-wash")["count"], 4000)
        self.assertEqual(len(backgrounds), 2)

    def labels_apart(self) -> set[str]:
        """The texts in the picture of a plan, of which no two may overlap."""
        labels = self.browser.evaluate(LABELS)
        for a, b in itertools.combinations(labels, 2):
            across = min(a["right"], b["right"]) - max(a["left"], b["left"])
            down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
            self.assertLess(min(across, down), 1, (a, b))
        return {label["text"] for label in labels}

    def test_labels_of_a_plan_keep_apart(self) -> None:
        self.open(1, "check", EXAMPLES / "dump")
        wanted = {"scaled", "source of shift", "plan.2", "squared", "destination of shift", "4 KiB"}
        self.assertLessEqual(wanted, self.labels_apart())
        # These have low boxes that are in flight, and values that share a place.
        for name in ("collective_matmul", "conditional_collectives", "host_offload_scan"):
            case = CORPUS / "gpu" / name
            self.open(0, "check", case / "module.hlo", "--plan", case / "buffer-assignment.txt")
            for axis in ("Steps", "Offsets") * 2:
                self.assertGreater(len(self.labels_apart()), 10)
                self.click(f".plan [aria-label='Zoom into {axis}']")

    def test_large_plan(self) -> None:  # plan.1
        self.open(1, "check", *write_chain(self.folder, 20000, misplaced=12345))
        self.assertIn("20,001 values", self.texts(".plan h3")[0])
        with_ring = self.pixels("plan", "red")["count"]
        self.click(".plan button", "Go to the clash")
        self.assertGreater(self.pixels("plan", "red")["count"], 10 * with_ring)

        self.search(".plan", "v17777")
        self.assertEqual(self.texts(".plan output"), ["1 of 1"])
        self.assertLess(self.pixels("plan", "red")["count"], with_ring - 40)
        self.assertRegex(self.point_at("plan", "blue-soft"), r"^v1777\d: f32\[4,4\]")

        spot = self.pixels("plan", "blue-soft")
        control = 2
        self.browser.mouse("Wheel", spot["x"], spot["y"], deltaX=0, deltaY=60, modifiers=control)
        self.assertLess(self.pixels("plan", "blue-soft")["count"], spot["count"])

    def test_plan_past_the_limits_keeps_the_clash_and_the_largest(self) -> None:  # plan.1
        self.open(1, "check", *write_tuples(self.folder, 132000, misplaced=131990))
        steps, boxes = self.texts(".plan .cut")
        self.assertEqual(steps, "Only 131072 of 132001 steps are drawn, from step 929.")
        self.assertIn("Only the 262144 largest of 393", boxes)
        self.click(".plan button", "Go to the clash")
        self.assertRegex(self.point_at("plan", "red"), r"v1319(89|90)\{0\}")
        self.search(".plan", "v70000{0}")
        self.assertEqual(self.texts(".plan output"), ["1 of 1"])

    def test_results_past_the_limit(self) -> None:  # execute.3
        operands = ", ".join(["id"] * 40)
        module = f"ENTRY e {{ id = u32[] replica-id()  ROOT t = tuple({operands}) }}"
        (self.folder / "ids.hlo").write_text(module)
        (self.folder / "other.hlo").write_text(module.replace("replica-id()", "constant(999)"))
        self.open(0, "run", "other.hlo", "--devices", "256", "--output", "other.npz")
        self.open(1, "run", "ids.hlo", "--devices", "256", "--expect", "other.npz")
        self.assertEqual(self.texts(".results .cut"), ["Only the first 32 that differ are drawn."])
        self.assertIn("expected 999", self.point_at("results", "red-soft"))

    def test_history_past_the_limit(self) -> None:  # channel.2
        events: list[dict[str, Any]] = [{"lockstep": "history", "version": 1}]
        for i in range(1, 18001):
            events.append({"begin": i, "call": "register_send", "channel": 7})
            events.append({"complete": i} if i == 17000 else {"complete": i, "code": "NOT_FOUND"})
        (self.folder / "long.jsonl").write_text("\n".join(map(json.dumps, events)))
        self.open(1, "replay", "long.jsonl")
        self.assertEqual(self.texts(".history h3"), ["Linearization fails at call 17000"])
        self.assertEqual(self.texts(".history .cut")[0], "The first 1,732 events are not drawn.")
        self.assertIn("17000: register_send", self.point_at("history", "red-soft"))

    def test_folder_whose_printed_text_is_cut(self) -> None:
        missing = [f"{'long/' * 200}{i}" for i in range(600)]
        self.open(2, "check", *missing, EXAMPLES / "ring.hlo")
        self.assertIn("1 without findings, 600 unreadable", self.texts("header .summary")[0])
        self.assertIn("No such file", self.texts("#printed pre")[0])

    def test_drag(self) -> None:
        self.open(0, "check", LONG_RING)
        spot = self.pixels("devices", "blue-soft")
        self.browser.mouse("Moved", 1100, spot["y"])
        before = self.texts(".devices .tooltip div")
        self.browser.mouse("Pressed", 1100, spot["y"], button="left", buttons=1, clickCount=1)
        self.browser.mouse("Moved", 950, spot["y"], button="left", buttons=1)
        self.browser.mouse("Released", 950, spot["y"], button="left", clickCount=1)
        self.browser.mouse("Moved", 951, spot["y"])
        self.assertEqual(self.texts(".devices .tooltip:not([hidden]) div"), before)
        self.assertTrue(before)

    def test_folder(self) -> None:
        self.open(1, "check", CORPUS / "tpu", "missing.hlo", EXAMPLES / "dump")
        self.assertEqual(self.texts(".module > summary .badge"), ["Finding", "Error"] + ["OK"] * 6)
        self.assertEqual(len(self.texts(".plan")), 1)
        self.browser.evaluate("document.querySelectorAll('.module').forEach((m) => m.open = true)")
        self.assertEqual(len(self.texts(".plan")), 7)

    def test_history(self) -> None:  # call.1
        self.open(1, "replay", EXAMPLES / "history.jsonl")
        self.assertEqual(self.texts(".history h3"), ["Linearization fails at call 3"])
        self.assertIn("3: recv(#1)\nnot seen to complete", self.point_at("history", "red-soft"))
        self.assertIn("the contract allows this", self.point_at("history", "green-soft"))
        self.open(0, "replay", ROOT / "tests/races/version1/race.jsonl", "--tries", "1")
        self.assertEqual(self.pixels("history", "red-soft")["count"], 0)
        self.assertGreater(self.pixels("history", "green-soft")["count"], 0)

    def test_suite(self) -> None:  # permute.2
        mutant = "mutant:repeated-target-accepted"
        few = ["--rule", "permute.2,permute.3", "--cases", "0", "--shrink-seconds", "0"]
        self.open(1, "conform", "--backend", mutant, *few)
        self.assertEqual(self.texts("h1 span"), ["Finding", mutant])
        self.assertEqual(self.texts("tr th"), ["permute.2", "permute.3"])
        self.assertEqual(self.texts("tr .badge"), ["fail", "pass"])
        self.assertEqual(self.texts(".map .badge.fail"), ["2"])
        self.assertIn("replay", self.texts(".finding > pre")[0])

    def test_names_stay_text(self) -> None:
        hostile = "</script></pre><!--<script>ran=1</script><img src=x onerror='ran=1'>&lt;שלום"
        name = '<svg onload=ran=1>"\udcff.hlo'
        text = (EXAMPLES / "deadlock.hlo").read_text().replace("pipeline.py", hostile)
        (self.folder / name).write_text(text)
        self.open(1, "run", name)
        self.assertEqual(self.texts("h1 span")[1], '<svg onload=ran=1>"\ufffd.hlo')
        self.assertEqual(self.texts(".annotation .source")[0], f"{hostile}:31")
        self.assertIn(hostile, self.texts("#printed pre")[0])
        self.assertIn(hostile, self.point_at("devices", "red-soft"))
        self.assertEqual(len(self.texts("script, img, [onload]")), 2)
        self.assertEqual(self.browser.evaluate("typeof ran"), "undefined")


if __name__ == "__main__":
    unittest.main()
