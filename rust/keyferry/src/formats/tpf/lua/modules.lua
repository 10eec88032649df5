-- The game's helper modules that models require. Angles are in radians; a matrix is 16 numbers, column by column.

local function vector_module(axes)
	local module, operators = {}, {}
	local function each(component)
		local v = {}
		for i, axis in ipairs(axes) do v[axis] = component(axis, i) end
		return setmetatable(v, operators)
	end
	function module.new(...)
		local given = { ... }
		return each(function(_, i) return given[i] end)
	end
	function module.add(a, b) return each(function(axis) return a[axis] + b[axis] end) end
	function module.sub(a, b) return each(function(axis) return a[axis] - b[axis] end) end
	function module.mul(factor, v) return each(function(axis) return factor * v[axis] end) end
	function module.dot(a, b)
		local sum = 0
		for _, axis in ipairs(axes) do sum = sum + a[axis] * b[axis] end
		return sum
	end
	function module.length(v) return math.sqrt(module.dot(v, v)) end
	function module.distance(a, b) return module.length(module.sub(a, b)) end
	function module.normalize(v) return module.mul(1 / module.length(v), v) end
	operators.__add, operators.__sub, operators.__mul = module.add, module.sub, module.mul
	return module
end

local vec2, vec3, vec4 = vector_module { "x", "y" }, vector_module { "x", "y", "z" }, vector_module { "x", "y", "z", "w" }

function vec3.cross(a, b) return vec3.new(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x) end
function vec3.xyAngle(v) return math.atan2(v.y, v.x) end
function vec3.angleUnit(a, b) return math.acos(math.max(-1, math.min(1, vec3.dot(a, b)))) end

local transf = {}

local function product(a, b, ...)
	if not b then return a end
	local m = {}
	for column = 0, 12, 4 do
		for row = 1, 4 do
			m[column + row] = a[row] * b[column + 1] + a[row + 4] * b[column + 2]
				+ a[row + 8] * b[column + 3] + a[row + 12] * b[column + 4]
		end
	end
	return product(m, ...)
end

local function move(t) return { 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, t.x, t.y, t.z, 1 } end
local function scale(s) return { s.x, 0, 0, 0, 0, s.y, 0, 0, 0, 0, s.z, 0, 0, 0, 0, 1 } end

-- The turn that carries axis `from` towards axis `to`, counted from 0.
local function turn(from, to)
	return function(angle)
		local m, cos, sin = move { x = 0, y = 0, z = 0 }, math.cos(angle), math.sin(angle)
		m[5 * from + 1], m[4 * from + to + 1], m[4 * to + from + 1], m[5 * to + 1] = cos, sin, -sin, cos
		return m
	end
end
local about_x, about_y, about_z = turn(1, 2), turn(2, 0), turn(0, 1)

transf.transl, transf.scale, transf.rotX, transf.rotY, transf.rotZ = move, scale, about_x, about_y, about_z
function transf.mul(a, b) return product(a, b) end
function transf.new(a, b, c, d) return { a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w, c.x, c.y, c.z, c.w, d.x, d.y, d.z, d.w } end
function transf.rotZTransl(angle, t) return product(move(t), about_z(angle)) end
function transf.scaleXYZRotZTransl(s, angle, t) return product(move(t), about_z(angle), scale(s)) end
function transf.scaleRotZTransl(k, angle, t) return transf.scaleXYZRotZTransl(vec3.new(k, k, k), angle, t) end
-- The angles come in the order of the turns, so `r.x` is the one about Z.
function transf.rotZYXTransl(r, t) return product(move(t), about_z(r.x), about_y(r.y), about_x(r.z)) end
function transf.scaleRotZYXTransl(s, r, t) return product(transf.rotZYXTransl(r, t), scale(s)) end
function transf.rotYCntTransl(angle, c, t) return product(move(vec3.add(c, t)), about_y(angle), move(vec3.mul(-1, c))) end
function transf.flipY(m) return product(scale(vec3.new(1, -1, 1)), m) end
function transf.degToRad(a, b, c) return vec3.new(math.rad(a), math.rad(b), math.rad(c)) end

return { transf = transf, vec2 = vec2, vec3 = vec3, vec4 = vec4 }
