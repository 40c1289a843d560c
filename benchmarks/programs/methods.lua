-- Method calls through three levels of inheritance.
local size = 2200

local Shape = {}
Shape.__index = Shape

function Shape.new(class, x, y)
  return setmetatable({x = x, y = y}, class)
end

function Shape:move(dx, dy)
  self.x = self.x + dx
  self.y = self.y + dy
  return self
end

function Shape:is_larger_than(other) return self:area() > other:area() end
function Shape:cost() return self:area() * 2 end

local Rectangle = setmetatable({}, Shape)
Rectangle.__index = Rectangle

function Rectangle.new(class, width, height)
  local self = Shape.new(class, 0, 0)
  self.width, self.height = width, height
  return self
end

function Rectangle:area() return self.width * self.height end

local Square = setmetatable({}, Rectangle)
Square.__index = Square

function Square.new(class, side) return Rectangle.new(class, side, side) end
function Square:cost() return Rectangle.cost(self) + 1 end

local Triangle = setmetatable({}, Rectangle)
Triangle.__index = Triangle

function Triangle:area() return self.width * self.height // 2 end

local shapes = {}
for i = 1, 30 do
  table.insert(shapes, Rectangle:new(i, 31 - i))
  table.insert(shapes, Square:new(i))
  table.insert(shapes, Triangle:new(i, i + 3))
end

local total = 0
for _ = 1, size do
  for i = 2, #shapes do
    local shape = shapes[i]
    if shape:move(1, -1):is_larger_than(shapes[i - 1]) then
      total = total + shape:cost()
    end
  end
end
return total + shapes[2].x
