local albedo = require "albedo"
local support = require "spec.support"

local function assert_illegal_argument(pattern, spec)
  support.assert_raises("IllegalArgumentException", pattern, albedo.chart, spec)
end

describe("albedo.chart", function()
  local POINTS = { { 10, 1 }, { 20, 4 }, { 30, 9 } }

  it("prints its title, axes and series", function()
    local series = { { "climbing", POINTS }, { "flat", { { 10, 0 }, { 30, 0 } } } }
    local drawing = tostring(albedo.chart { title = "Pauses", x = "loaders", y = "ms", series = series, width = 60 })
    assert.matches("^Pauses\nms\n.*9.*%*.*%*.*%*.*o%.+o.*30.*loaders.*climbing.*flat", drawing)
    for line in drawing:gmatch "[^\n]+" do
      assert.is_true(#line <= 60)
    end
  end)

  it("keeps gnuplot's Unicode escapes as text", function()
    local chart = albedo.chart { y = "\\U+0041", series = { { "\\U+001B[31m", POINTS } } }
    local path = support.create_temp_directory() .. "/chart.svg"
    chart:save(path)
    for _, image in ipairs { tostring(chart), support.read_file(path) } do
      assert.matches("\\U+0041", image, 1, true)
      assert.matches("\\U+001B[31m", image, 1, true)
    end
  end)

  it("accepts each series format", function()
    local xs, ys = { 10, 20, 30 }, { 1, 4, 9 }
    for _, spec in ipairs {
      { series = { { name = "a", points = POINTS } } },
      { series = { { "a", POINTS } } },
      { series = { { "a", table.unpack(POINTS) } } },
      { series = { { name = "a", table.unpack(POINTS) } } },
      { series = { { name = "a", POINTS } } },
      { series = { { name = "a", x = xs, y = ys } } },
      { series = { { "a", xs, ys } } },
      { series = { { name = "a", points = { { x = 10, y = 1 }, { x = 20, y = 4 }, { x = 30, y = 9 } } } } },
      { series = { name = "a", points = POINTS } },
      { series = { a = POINTS } },
      { series = { a = { x = xs, y = ys } } },
      { x = xs, series = { a = ys } },
      { x = xs, series = { { name = "a", values = ys } } },
    } do
      assert.same({ { name = "a", x = xs, y = ys } }, albedo.chart(spec).series)
    end
    for _, spec in ipairs {
      { series = POINTS },
      { series = { POINTS } },
      { x = xs, y = ys },
      { x = xs, series = ys },
    } do
      assert.same({ { name = "", x = xs, y = ys } }, albedo.chart(spec).series)
    end
    assert.same({ 1, 2, 3 }, albedo.chart({ series = ys }).series[1].x)
  end)

  it("draws a named bar for each string on x", function()
    local drawing = tostring(albedo.chart { series = { { "direct", 1 }, { "boxed", 8 } } })
    assert.is_true(#drawing:match "boxed (%*+)" > 4 * #drawing:match "direct (%*+)")
  end)

  it("draws flat, single, negative and logarithmic data", function()
    for _, spec in ipairs {
      { series = { 0, 0 } },
      { series = { 5 } },
      { series = { -5, -5 }, style = "points" },
      { series = { 1, 1000 }, log_x = true, log_y = true },
      { series = { 1, 1000 }, log_y = true, style = "bars" },
    } do
      assert.matches("%*", tostring(albedo.chart(spec)))
    end
  end)

  it("saves SVG and PNG under any file name", function()
    local base = support.create_temp_directory() .. "/|a 'b' `c` $(d) é"
    albedo.chart({ title = "Pauses", series = POINTS }):save(base .. ".svg"):save(base .. ".PNG")
    assert.matches("<svg.*>Pauses<.*</svg>", support.read_file(base .. ".svg"))
    assert.equal("\137PNG", support.read_file(base .. ".PNG"):sub(1, 4))
  end)

  it("draws a character that no font has as its code point in a PNG", function()
    local directory = support.create_temp_directory()
    local function draw_png(title)
      albedo.chart({ title = title, series = POINTS }):save(directory .. "/a.png")
      return support.read_file(directory .. "/a.png")
    end
    assert.is_true(draw_png "é \u{E0FFF}" == draw_png "é <U+E0FFF>")
    assert.is_false(draw_png "é" == draw_png "<U+00E9>")
  end)

  it("does not interpret names as gnuplot, shell or SVG syntax", function()
    local directory = support.create_temp_directory()
    local name = ("`touch %s/ran` @m a_b^c {/Bold x} '\"\\101 %%s"):format(directory)
    local chart = albedo.chart {
      title = name,
      x = name,
      y = name,
      series = { { name, { { "9% a_b", 1 }, { ("é%"):rep(30), 2 } } } },
    }
    assert.matches(name, tostring(chart), 1, true)
    chart:save(directory .. "/a.svg")
    assert.matches(">9%% a_b<", support.read_file(directory .. "/a.svg"))
    assert.matches(">" .. ("é%"):rep(30) .. "<", support.read_file(directory .. "/a.svg"), 1, true)
    assert.equal(4, select(2, support.read_file(directory .. "/a.svg"):gsub(">" .. name:gsub("%p", "%%%0") .. "<", "")))
    assert.is_nil(io.open(directory .. "/ran"))

    albedo.chart({ title = "<b>&#x0;]]>\n\255", series = POINTS }):save(directory .. "/a.svg")
    assert.matches("&lt;b>&amp;#x0;]]&gt;\\x0A\\xFF", support.read_file(directory .. "/a.svg"), 1, true)
  end)

  it("names what is wrong with its data", function()
    assert_illegal_argument("must be a table", nil)
    assert_illegal_argument("series must be a table, not nil", {})
    assert_illegal_argument("at least one series", { series = {} })
    assert_illegal_argument('did you mean "title"', { titel = "", series = POINTS })
    assert_illegal_argument('series "a" has no points', { series = { a = {} } })
    assert_illegal_argument('y of point 2 in series "a" must be a finite number', { series = { a = { 1, 0 / 0 } } })
    assert_illegal_argument('y of point 2 .* not "2"', { series = { a = { 1, "2" } } })
    assert_illegal_argument("logarithmic", { series = { 0 }, log_y = true })
    assert_illegal_argument("2 values for 3 of x", { x = { 1, 2, 3 }, y = { 1, 2 } })
    assert_illegal_argument("must be a text", { x = { "a", 2 }, y = { 1, 2 } })
    assert_illegal_argument("style", { series = POINTS, style = "pie" })
  end)

  it("rejects two bars of one name in a series", function()
    local duplicate_categories = { x = { "a", "a" }, y = { 1, 2 } }
    support.assert_raises("IllegalArgumentException", 'two points at "a"', albedo.chart, duplicate_categories)
  end)

  it("rejects a path that it cannot write", function()
    local chart = albedo.chart { series = POINTS }
    support.assert_raises("IllegalArgumentException", "%.svg or %.png", chart.save, chart, "a.pdf")
    support.assert_raises(
      "IOException",
      "No such file",
      chart.save,
      chart,
      support.create_temp_directory() .. "/no/a.svg"
    )
  end)

  it("reports that gnuplot is missing", function()
    local script = 'print(require("albedo").chart { series = { 1, 2 } })'
    local output, status = support.run_shell(
      ('lua=$(command -v lua5.4); PATH=%s "$lua" -e %s'):format(
        support.create_temp_directory(),
        support.quote_shell_argument(script)
      )
    )
    assert.matches("charts need gnuplot", output)
    assert.equal(1, status)
  end)
end)
