"""Chrome's DevTools reads an exported heap, and works out the same retained sizes."""

import json

from lualens.observe.memory.graph import HeapGraph
from lualens.observe.memory.retained import DominatorTree

PROGRAM = """
Account = {__name = "Account"}
bank = {accounts = {}, ["naïve \\255"] = {}}
local notes = setmetatable({}, {__mode = "k"})
recent = setmetatable({}, {__mode = "v"})
for i = 1, 30 do
  local account = setmetatable({owner = "owner " .. i, history = ("x"):rep(100 * i)}, Account)
  account.close = function() account.previous, notes[account] = nil end
  account.previous, bank.accounts[i % 7] = bank.accounts[i % 7], account
  notes[account], recent[i], recent["last"] = {i}, account, account
end
teller = coroutine.wrap(function() local till = {{}, {}} coroutine.yield() end)
teller()
"""
# The Memory panel's own worker does the reading.
READ = """async text => {
    const folder = "devtools://devtools/bundled/entrypoints/heap_snapshot_worker/"
    const { HeapSnapshot, HeapSnapshotLoader } = await import(folder + "heap_snapshot_worker.js")
    const problems = []
    const loader = new HeapSnapshotLoader.HeapSnapshotLoader({
        sendEvent: (name, data) => name === "BrokenSnapshot" && problems.push(data),
    })
    loader.write(text)
    loader.close()
    await loader.parsingComplete
    const channel = new MessageChannel()
    new HeapSnapshot.SecondaryInitManager(channel.port2)
    const snapshot = await loader.buildSnapshot(channel.port1)
    const nodes = []
    for (const all = snapshot.allNodes(); all.hasNext(); all.next()) {
        const node = all.item()
        nodes.push([node.id(), node.className(), node.selfSize(), node.retainedSize()])
    }
    return { nodes, problems }
}"""


def test_devtools_agrees_on_every_retained_size(browser, cells, tmp_path):
    path = tmp_path / "bank.heapsnapshot"
    assert cells.run(f'%diagrams off\n{PROGRAM}%export "{path}"').error is None
    page = browser.new_page()
    page.goto("devtools://devtools/bundled/inspector.html")
    read = page.evaluate(READ, path.read_text(encoding="utf-8"))
    page.close()

    graph = HeapGraph(cells.session.vm)
    ids, classes, sizes, retained = zip(*read["nodes"], strict=True)
    assert read["problems"] == [] and len(set(ids)) == len(ids)
    assert list(sizes) == graph.sizes
    assert list(retained) == DominatorTree(graph).dominated
    assert classes.count("Account In[1]:8") == 30
    bank = cells.session.vm.globals.get("bank")
    assert retained[ids.index(bank.id)] == graph.weigh(graph.freed_by([graph.find(bank)])) > 45_000
    assert {"accounts", "history", "till", "account"} <= set(
        json.loads(path.read_bytes())["strings"]
    )
