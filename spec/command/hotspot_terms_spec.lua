local Style = require "albedo.repl.style"
local help = require "albedo.help"
local hotspot_terms = require "albedo.help.hotspot_terms"

describe("help for HotSpot's terms", function()
  it("lists an existing page for each topic of each name", function()
    local file <close> = io.tmpfile()
    local style = Style.create_for_stream(file)
    for _, term in ipairs(hotspot_terms.list) do
      for name in term.names:gmatch "%S+" do
        local page = help.format_page(name, style)
        for _, topic in ipairs(term.topics) do
          assert.matches(topic:match "[%w_]+$" .. "  ", page, 1, true)
        end
      end
    end
  end)
end)
