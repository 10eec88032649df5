-- Prints the data() of each file named on the command line as one JSON list. Runs in a plain interpreter.

local function escape(character) return ("\\u%04x"):format(character:byte()) end

local function json(value)
	if type(value) == "string" then return '"' .. value:gsub('[%c"\\]', escape) .. '"' end
	if type(value) == "number" then return ("%.17g"):format(value) end
	if type(value) == "function" then return '"function"' end
	if type(value) ~= "table" then return tostring(value) end
	local items = {}
	if #value > 0 or next(value) == nil then
		for i, item in ipairs(value) do items[i] = json(item) end
		return "[" .. table.concat(items, ",") .. "]"
	end
	for key, item in pairs(value) do items[#items + 1] = json(tostring(key)) .. ":" .. json(item) end
	return "{" .. table.concat(items, ",") .. "}"
end

local tables = {}
for i, path in ipairs(arg) do
	-- The game's translation mark; what Keyferry writes must load without it.
	_ = os.getenv("TRANSLATE") and function(text) return text end
	data = nil
	dofile(path)
	tables[i] = data()
end
print(json(tables))
