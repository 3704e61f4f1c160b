-- For each finding of albedo.diagnose_gc: the JVM command that would confirm it, what that shows, and the cures.

---@class albedo.Advice
---@field command string
---@field confirmation string
---@field cures string[]

---@type table<string, albedo.Advice>
return {
  metaspace_churn = {
    command = "jcmd <pid> VM.classloader_stats",
    confirmation = "Many loaders of one type that each define a few classes, such as DelegatingClassLoader, are the "
      .. "source. -Xlog:class+load,class+unload (up to JDK 8, -verbose:class) names the classes.",
    cures = {
      "Generate each class once and cache it, with its loader: proxies, scripts, serializers, JAXB contexts.",
      "If reflection accessors are regenerated, restore -XX:SoftRefLRUPolicyMSPerMB to its default of 1000.",
      "Raise -XX:MetaspaceSize (up to JDK 7, -XX:PermSize), which makes these collections rarer and no shorter.",
    },
  },
  survivor_growth = {
    command = "jcmd <pid> GC.class_histogram",
    confirmation = "Run it twice: the classes whose counts grow are those being copied. -Xlog:gc+age=trace (up to "
      .. "JDK 8, -XX:+PrintTenuringDistribution) shows how long they live.",
    cures = {
      "Bound the queue, batch or cache that holds more and more young objects.",
      "If the objects are long-lived, lower -XX:MaxTenuringThreshold, so that they are copied fewer times.",
      "If they are short-lived, raise -Xmn, so that more of them die between two collections.",
    },
  },
  root_growth = {
    command = "jcmd <pid> GC.run",
    confirmation = "If the next young pauses are short again, the roots were dead entries that only a full collection "
      .. "removes. Before that, jcmd <pid> VM.classloader_stats (JDK 7: jmap -permstat <pid>) counts the loaders, and "
      .. "jcmd <pid> VM.stringtable the interned strings.",
    cures = {
      "Reuse one class loader, or the object that creates it (such as an XStream), instead of one for each use.",
      "Do not intern strings from an unbounded set.",
      "Let classes be unloaded sooner: with CMS, -XX:+CMSClassUnloadingEnabled and a lower "
        .. "-XX:CMSInitiatingOccupancyFraction; with G1, -XX:G1PeriodicGCInterval.",
    },
  },
  healthy = {
    command = "jstat -gcutil <pid> 1s",
    confirmation = "The young collections' time, YGCT, should rise in proportion to their count, YGC.",
    cures = {},
  },
  inconclusive = {
    command = "jcmd <pid> VM.log output=gc.log what='gc*'",
    confirmation = "That starts a log with each generation's sizes and the CPU times. Up to JDK 8, restart with "
      .. "-Xloggc:gc.log -XX:+PrintGCDetails. Let it cover at least 50 young collections.",
    cures = {},
  },
}
