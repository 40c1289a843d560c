-- A test runner: LuaUnit runs 600 tests, of which every tenth fails.
-- module: luaunit (apt install lua-unit)
local lu = require("luaunit")

local function order(i)
  return {id = i, name = "order " .. i, lines = {{"tea", i % 7}, {"milk", i % 3}}}
end

local suite = {}
function suite:setUp() self.seen = {} end
for i = 1, 600 do
  suite[("test%03d"):format(i)] = function(self)
    self.seen[1] = order(i)
    lu.assertItemsEquals({1, 2, i}, {i, 2, 1})
    lu.assertStrContains(self.seen[1].name, tostring(i))
    lu.assertAlmostEquals(math.sqrt(i) ^ 2, i, 1e-9)
    lu.assertErrorMsgContains("empty", error, "the basket is empty")
    lu.assertEquals(self.seen[1], order(i % 10 == 0 and i + 1 or i))
  end
end

local runner = lu.LuaUnit.new()
runner:setOutputType("nil")
runner:runSuiteByInstances({{"orders", suite}})
local lines = {runner.result.successCount}
for _, test in ipairs(runner.result.failedTests) do
  lines[#lines + 1] = test.testName .. test.msg:match("expected.*")
end
return table.concat(lines, "\n")
