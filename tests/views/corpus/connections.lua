-- Connections closed by scope, or else by the collector.
local open, history = 0, {}
local Connection = {}
Connection.__index = Connection
function Connection:close()
  if self.closed then return end
  self.closed, open = true, open - 1
  history[#history + 1] = "closed " .. self.host
end
Connection.__close = Connection.close
Connection.__gc = Connection.close
local function connect(host)
  open = open + 1
  return setmetatable({host = host}, Connection)
end
do
  local db <close> = connect("db")
  db.query = "select 1"
end
local kept = connect("cache")
connect("forgotten")
print(history[1], kept.host)
