-- A configuration reader: tinyyaml parses 3,000 lines.
-- module: tinyyaml (tinyyaml.lua of github.com/api7/lua-tinyyaml)
local yaml = require("tinyyaml")

local entry = [[
- name: "service @"  # a comment
  replicas: @
  ports: [80, 443, @]
  limits: {cpu: 0.5, memory: 64M}
  steps:
    - build
    - run: true
  notes: |
    first line
    line @
]]
local entries = {}
for i = 1, 300 do
  entries[i] = entry:gsub("@", i)
end
local lines = {}
for i, one in ipairs(yaml.parse(table.concat(entries))) do
  lines[i] = table.concat({one.name, one.replicas, one.ports[3], one.limits.cpu, one.notes}, " ")
end
return table.concat(lines)
