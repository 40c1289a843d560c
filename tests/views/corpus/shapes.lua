-- Classes with inheritance.
local Shape = {}
Shape.__index = Shape
function Shape.new(name) return setmetatable({name = name}, Shape) end
function Shape:area() return 0 end
function Shape:describe() return ("%s with area %.2f"):format(self.name, self:area()) end

local Rectangle = setmetatable({}, {__index = Shape})
Rectangle.__index = Rectangle
function Rectangle.new(w, h)
  local self = Shape.new("rectangle")
  self.w, self.h = w, h
  return setmetatable(self, Rectangle)
end
function Rectangle:area() return self.w * self.h end

local Circle = setmetatable({}, {__index = Shape})
Circle.__index = Circle
function Circle.new(r)
  local self = Shape.new("circle")
  self.r = r
  return setmetatable(self, Circle)
end
function Circle:area() return math.pi * self.r ^ 2 end

local shapes = {Rectangle.new(2, 3), Circle.new(1), Rectangle.new(4, 4)}
for _, shape in ipairs(shapes) do print(shape:describe()) end
