# Usage: awk -f includes.awk TABLE FILE...
# Prints each #include that the table does not allow, and fails if there is one.

function starts(text, prefix) {
	return index(text, prefix) == 1
}

function complain(message) {
	print FILENAME ":" FNR ": " message
	failed = 1
}

function is_allowed(header,    prefixes, i) {
	split(allowed[row], prefixes)
	for (i in prefixes)
		if (starts(header, prefixes[i]))
			return 1
	return starts(header, paths[row]) || starts("user/" header, paths[row])
}

NR == FNR {
	if (NF && $1 != "#") {
		paths[++rows] = $1
		$1 = ""
		allowed[rows] = $0
	}
	next
}

FNR == 1 {
	for (row = rows; row && !starts(FILENAME, paths[row]); row--)
		continue
	if (!row)
		complain("its folder has no row in " ARGV[1])
}

row && /^#[ \t]*include[ \t]*("|<bpf\/)/ {
	split($0, parts, /["<>]/)
	header = /"/ ? parts[2] : "libbpf"
	if (header ~ /\.skel\.h$/)
		header = "libbpf"
	else if (header != "libbpf" && header !~ /\//)
		header = FILENAME ~ /^bpf\// ? "bpf/" header : paths[row] header
	if (header ~ /\.\./ || !is_allowed(header))
		complain(paths[row] " may not include " parts[2] "; see " ARGV[1])
}

END {
	exit failed
}
