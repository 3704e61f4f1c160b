-- Fixtures of the GC log rows: a log of `job.megabytes` in `job.format`, which repeats the record of one scavenge.
local RECORDS = {
  jdk8 = "2027-01-06T06:38:53.983+0000: 2.071: [GC (Allocation Failure) 2027-01-06T06:38:53.983+0000: 2.071: [ParNew: "
    .. "21623K->1811K(22144K), 0.0070451 secs] 21623K->2361K(1046144K), 0.0071773 secs] "
    .. "[Times: user=0.01 sys=0.01, real=0.01 secs] \n",
  unified = table.concat {
    "[1.228s][info][gc,start    ] GC(1) Pause Young (Allocation Failure)\n",
    "[1.233s][info][gc,heap     ] GC(1) DefNew: 40616K(44288K)->1721K(44288K) Eden: 39424K(39424K)->0K(39424K) ",
    "From: 1192K(4864K)->1721K(4864K)\n",
    "[1.233s][info][gc,heap     ] GC(1) Tenured: 0K(999424K)->0K(999424K)\n",
    "[1.233s][info][gc,metaspace] GC(1) Metaspace: 801K(960K)->801K(960K) NonClass: 737K(832K)->737K(832K) ",
    "Class: 63K(128K)->63K(128K)\n",
    "[1.233s][info][gc          ] GC(1) Pause Young (Allocation Failure) 39M->1M(1019M) 4.526ms\n",
    "[1.233s][info][gc,cpu      ] GC(1) User=0.00s Sys=0.00s Real=0.00s\n",
  },
}

-- Each sums the pauses, and prints their count.
local AWK_PROGRAMS = {
  jdk8 = "/secs] .Times/ { sum += $(NF - 6); count++ } END { print count, sum }",
  unified = "/Pause.*ms$/ { sum += $NF; count++ } END { print count, sum }",
}

local fixtures = {}

function fixtures.albedo() return require "albedo" end

function fixtures.record_count(created)
  local job = created.job
  return math.floor(job.megabytes * 1e6 / #RECORDS[job.format])
end

function fixtures.log_file(created)
  local log_file = setmetatable({ path = os.tmpname() }, { __gc = function(self) os.remove(self.path) end })
  local file <close> = assert(io.open(log_file.path, "wb"))
  assert(file:write(RECORDS[created.job.format]:rep(created.record_count)))
  return log_file
end

function fixtures.log_events(created) return created.albedo.read_gc_log(created.log_file.path) end

function fixtures.run_awk(created)
  return function(path)
    local pipe <close> = assert(io.popen(("awk '%s' '%s'"):format(AWK_PROGRAMS[created.job.format], path)))
    return pipe:read "n"
  end
end

return fixtures
