-- Every assertion here also holds for LuaFileSystem 1.9.0. It runs in an empty folder.
assert(require "lfs" == lfs)

local function says(wanted, ...)
  local got = table.pack(...)
  for i = 1, got.n do got[i] = tostring(got[i]) end
  if table.concat(got, "|") ~= wanted then error(table.concat(got, "|"), 2) end
end

local folder = "dé \255"
says("true", lfs.mkdir(folder))
says("nil|File exists|17", lfs.mkdir(folder))
local top = lfs.currentdir()
says("true", lfs.chdir(folder))
says(top .. "/" .. folder, lfs.currentdir())
says("nil|Unable to change working directory to 'no'\nNo such file or directory\n", lfs.chdir "no")

local file = io.open("a", "w")
file:write("hello"):flush()
says("true", lfs.lock(file, "w", 1, 2))
says("nil|Bad file descriptor", lfs.lock(file, "r"))
says("true", lfs.unlock(file))
says("true|binary", lfs.setmode(file, "text"))
file:close()
says("false|lock: closed file", pcall(lfs.lock, file, "w"))

says("true", lfs.touch("a", 100.5, 200))
says("true", lfs.link("a", "soft", true))
says("true", lfs.link("a", "hard"))
local found = {}
assert(lfs.attributes("soft", found) == found)
says("file|5|100|200|2", found.mode, found.size, found.access, found.modification, found.nlink)
assert(found.permissions:find "^rw%-[-r][-w]%-[-r][-w]%-$")
says("link|a", lfs.symlinkattributes("soft", "mode"), lfs.symlinkattributes("soft").target)
says("nil|could not obtain link target: Invalid argument|22", lfs.symlinkattributes("a", "target"))
says("nil|cannot obtain information from file 'no': No such file or directory|2", lfs.attributes "no")
says("false|invalid attribute name 'colour'", pcall(lfs.attributes, "a", "colour"))

local names = {}
for name in lfs.dir "." do names[#names + 1] = name end
table.sort(names)
says(".|..|a|hard|soft", table.unpack(names))
says("false|cannot open a: Not a directory", pcall(lfs.dir, "a"))
local step, directory, _, closing = lfs.dir "."
for _ in step, directory, nil, closing do break end
assert(select(2, pcall(step, directory)):find "closed directory")

local lock = lfs.lock_dir "."
says("nil|File exists", lfs.lock_dir ".")
lock:free()
assert(lfs.lock_dir ".")
collectgarbage()
says("nil", (lfs.symlinkattributes "lockfile.lfs"))

lfs.chdir ".."
says("nil|Directory not empty|39", lfs.rmdir(folder))
for _, name in ipairs {"a", "soft", "hard"} do os.remove(folder .. "/" .. name) end
says("true", lfs.rmdir(folder))
