"""Reading the graph: all of a node's relations, and a drawing that grows only when asked to."""

from playwright.async_api import expect

from tests.apps.web.dashboard.page import OVERLAPS, button
from tests.apps.web.support import furnish


async def test_all_89_callers_are_paged_and_unresolved_calls_are_hinted_at(look, coordinator):
    async with coordinator.transaction() as graph:
        target = graph.add_node("Function", "save", properties={"unresolved": ["os.fsync"]})
        for number in range(89):
            graph.add_edge(graph.add_node("Function", f"caller_{number:02}"), "CALLS", target)
        graph.add_node("Function", "unsure", properties={"unresolved": ["thing.save"]})
    page = await look("graph?node=save")
    callers, names = page.locator(".relation", has_text="Called by 89"), []
    for first in (0, 25, 50, 75):
        if first:
            await button(callers, "Next").click()
        await expect(callers.locator(".name").first).to_have_text(f"caller_{first:02}")
        names += await callers.locator(".name").all_inner_texts()
    assert names == [f"caller_{number:02}" for number in range(89)]
    await page.reload()
    await expect(page.get_by_role("note")).to_contain_text("It may have 1 more caller")
    await expect(callers).to_contain_text("76 to 89 of 89")
    await expect(page.locator(".relation", has_text="Perhaps called by 1")).to_contain_text(
        "unsure"
    )
    await expect(page.locator(".relation", has_text="Unresolved calls")).to_contain_text("os.fsync")
    await expect(page.locator(".node")).to_have_count(90)


async def test_50_callers_are_readable_with_their_class_and_file(look, coordinator):
    def method(graph, path, qualname):
        facts = {"path": path, "qualname": qualname}
        name = qualname.rpartition(".")[2]
        return graph.add_node("Function", f"shop/{path}::{qualname}", name=name, properties=facts)

    names = [f"RefundEligibilityHandler{number:02}.handle_payment_event" for number in range(50)]
    async with coordinator.transaction() as graph:
        target = method(graph, "ledger/store.py", "Ledger.save")
        for number, name in enumerate(names):
            caller = method(graph, f"services/billing/handlers/part_{number // 5}.py", name)
            graph.add_edge(caller, "CALLS", target)
        graph.add_edge(target, "CALLS", method(graph, "ledger/disk.py", "flush"))
        graph.add_edge(
            graph.add_node("Commit", "9fceb02d" * 5, name="Save less"), "MODIFIES", target
        )
    page = await look("graph?node=Ledger.save")
    callers = page.locator(".box", has_text="Called by50")
    await expect(callers.locator(".node")).to_have_text(names)
    await expect(callers.locator(".file").first).to_have_text("services/billing/handlers/part_0.py")
    listed = page.locator(".relation").first
    await expect(listed).to_contain_text(
        f"Called by 50{names[0]}services/billing/handlers/part_0.py"
    )
    for width in (1280, 360):
        await page.set_viewport_size({"width": width, "height": 6000})  # so that none is hidden
        assert await page.evaluate(OVERLAPS) == [], width
        assert await page.locator(".picture").evaluate("e => e.scrollWidth <= e.clientWidth"), width

    await page.get_by_role("searchbox").fill("9FCEB")
    await expect(page.locator(".matches button")).to_contain_text(["Save less"])


async def test_the_graph_reads_expands_filters_collapses_and_goes_back(look, coordinator):
    await furnish(coordinator, "oak")
    page = await look("graph")
    drawn, panel = page.locator(".node"), page.locator(".node-panel")

    async def shows(*names):
        await expect(drawn).to_have_count(len(names))
        assert set(await drawn.all_text_contents()) == set(names)

    await page.get_by_role("searchbox").fill("calin")
    await page.locator(".matches button").click()
    await shows("Scaling oak", "Add oak")
    await expect(page.locator(".edits li")).to_contain_text(["sharding_oak"])
    await page.locator(".node", has_text="Add oak").click()
    await expect(panel.get_by_role("heading", level=2)).to_have_text("Add oak")
    await shows("Scaling oak", "Add oak")

    await button(panel, "Expand").click()
    await shows("Scaling oak", "Add oak", "sharding_oak")
    await page.locator(".node", has_text="sharding_oak").dblclick()
    await shows("Scaling oak", "Add oak", "sharding_oak", "route_oak")
    await button(page, "CALLS").click()
    await page.reload()
    await shows("Scaling oak", "Add oak", "sharding_oak")
    await button(panel, "Back").click()
    await shows("Scaling oak", "Add oak", "sharding_oak", "route_oak")
    await button(panel, "Collapse").click()
    await shows("Scaling oak", "Add oak", "sharding_oak")
