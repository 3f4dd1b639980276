# Questions about a profile in JSON.

# The names in a frame's stack, from the outermost.
def names($frame):
  if $frame == 0 then []
  else .frames[$frame] as $at | names($at.caller) + [.places[$at.place].function] end;

# The samples, each with its `stack`; of one region, or of all.
def samples: . as $all | .samples[] | .stack = (.frame as $frame | $all | names($frame) | join(";"));
def samples($region): samples | select(.region == $region);

def total(samples): [samples.value] | add // 0;

# {key: sum} over the samples, sorted by key.
def sums(samples; key): [samples | {key: (key | tostring), value}] | group_by(.key)
  | map({key: first.key, value: (map(.value) | add)}) | from_entries;

# A stack that reaches main, from the region up.
def from($region): .stack | sub("^[^;]*;.*main;(.*;)?" + $region + "(?<rest>;|$)"; "...\(.rest)");
def stacks($region): sums(samples($region); from($region));

def counted($region): [.regions[] | select(.name == $region).self
  | .["minor-faults"] + .["major-faults"]] | add;
