local command = require "spec.command.support"
local support = require "spec.support"

describe("the manual", function()
  it("runs the commands of the README's things to try #nostress #slow", function()
    local script = {}
    for block in support.read_file("README.md"):match("\n## Three things.-\n## "):gmatch "```sh\n(.-)```" do
      script[#script + 1] = block
    end
    local output = support.run_shell(
      ('cd %s && export PATH=%s:"$PATH" && sh try.sh 2>&1'):format(
        support.quote_shell_argument(support.create_temp_directory { ["try.sh"] = table.concat(script) }),
        support.quote_shell_argument(command.path:match "^(.*)/")
      )
    )
    assert.matches("; 0 lines skipped\n.*\nFinding: ", output)
    assert.matches("\nNoClassDefFoundError: .* references checked", output)
  end)

  it("links only to files and headings that exist", function()
    local function has_anchor(text, anchor)
      for heading in ("\n" .. text):gmatch "\n#+ ([^\n]+)" do
        if heading:lower():gsub("[^%w_ -]", ""):gsub(" ", "-") == anchor then return true end
      end
      return false
    end
    local link_count = 0
    for page in support.run_shell("ls README.md CHANGELOG.md docs/*.md"):gmatch "[^\n]+" do
      local prose = support.read_file(page):gsub("```.-```", "")
      for path, anchor in prose:gmatch "%]%(([%w_./-]*)#?([%w_-]*)%)" do
        local target = support.read_file(path == "" and page or (page:match "^.*/" or "") .. path)
        assert.is_true(anchor == "" or has_anchor(target, anchor), ("%s: %s#%s"):format(page, path, anchor))
        link_count = link_count + 1
      end
    end
    assert.is_true(link_count > 100)
  end)
end)
