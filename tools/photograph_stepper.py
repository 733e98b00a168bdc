"""Take the still picture of the stepper: `python tools/photograph_stepper.py docs/images/stepper.png`.

It needs Playwright, with its own Chromium or one on the PATH.
"""

import shutil
import sys

from playwright.sync_api import sync_playwright

from autograd import Value, step_through

a, b, c = Value(3, "a"), Value(1, "b"), Value(-2, "c")
d = 2 * b
e = a + d
L = c * e
d.label, e.label = "d", "e"

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 880, "height": 500}, device_scale_factor=2, reduced_motion="reduce")
    page.set_content(step_through(L).html)
    page.keyboard.press("End")
    page.keyboard.press("ArrowLeft")  # the gradient is on its way through the sum
    page.screenshot(path=sys.argv[1], animations="disabled")
