# Ways to look into a result.

def rows($name): [.regions[] | select(.name == $name)];

def row($name): rows($name) | if length == 1 then .[0] else error("\(length) rows for \($name)") end;

def sum(figure): [.[] | figure] | if length == 0 or any(. == null) then null else add end;

def calls($name): rows($name) | sum(.calls);

def remarks($name): [.remarks[] | select(.name == $name)];

def only_on_stacks($name): remarks($name) | any((.refused | not) and (.reason | test("totals come from stacks")));

# Each of these yields a line for everything that is wrong.

def contradictions($truth):
  . as $result
  | [$truth | split("\n")[] | split("\t") | select(length == 4 and .[0] != "(each)")]
  | if length == 0 then "the program stated no facts" else
      .[] as [$name, $field, $low, $high]
      | $result
      | rows($name) + [.processes[] | select("pid \(.pid)" == $name)]
      | sum(getpath($field | split("+")[] | split(".")))
      | select(. == null or . < ($low | tonumber) or . > ($high | tonumber))
      | "\($name): \($field) is \(.), not \([$low, $high] | unique | join(" to "))"
    end;

def gaps:
  (.lost | select(. != {}) | "lost: \(.)"),
  (.regions[] | select(.coverage != 1) | "\(.name): coverage is \(.coverage)");

def imbalances:
  (.regions | sum(.self["minor-faults"])) as $selves
  | (.processes | sum(.outside["minor-faults"])) as $outside
  | (.processes | sum(.total["minor-faults"])) as $total
  | select($selves and $selves + $outside != $total)
  | "selves \($selves) and outside \($outside) do not add up to \($total) faults";
