# shellcheck shell=sh
# What the recipes share. A secret goes from one program to the next on a pipe, written by the
# shell's own printf: never as an argument, and never in a here-document, which can be a file.

# A variable that came from the environment would stay exported when it is given a secret.
unset answer body credential jwt signature token

newline='
'
ca=''

say() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

fail() {
	say "$@"
	exit 1
}

# The comment at the top of a recipe is its help.
help() {
	sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
}

misuse() {
	say "$@"
	help >&2
	exit 2
}

need() {
	for program; do
		command -v "$program" >/dev/null || fail "cannot find $program; install it, or add it to PATH"
	done
}

# parse_arguments "ACTION..." ARGUMENT...
# Sets $action, and calls the recipe's take_option with each option and its value.
parse_arguments() {
	actions=$1 action=${2-}
	[ "$action" != --help ] || { help && exit 0; }
	case " $actions " in
	*" $action "*) shift 2 ;;
	*) misuse "the first argument must be one of: $actions" ;;
	esac
	while [ $# -gt 0 ]; do
		[ -n "${2-}" ] || misuse "$1 needs a value"
		take_option "$1" "$2"
		shift 2
	done
}

# matches TEXT PATTERN: the whole text, on one line, fits an extended regular expression.
matches() {
	case $1 in *"$newline"*) return 1 ;; esac
	printf '%s\n' "$1" | LC_ALL=C grep -Eqx -e "$2"
}

# check NAME VALUE PATTERN WHAT-IT-SHOULD-BE
check() {
	matches "$2" "$3" || misuse "$1 must be $4, not '$2'"
}

check_seconds() {
	check "$1" "$2" '[1-9][0-9]{0,9}' "a number of seconds"
}

check_url() {
	check "$1" "$2" 'https://[^/@?#[:space:]][^@?#[:space:]]*' "an https:// URL with no user or query"
}

check_file() {
	if [ ! -r "$2" ] || [ -d "$2" ]; then
		fail "cannot read $2, the file for $1"
	fi
}

# Sets $run_id and $lifetime. The defaults are for trying a recipe by hand.
read_run() {
	run_id=${CORDON_RUN_ID:-cordon} lifetime=${CORDON_LIFETIME:-3600}
	check CORDON_RUN_ID "$run_id" '[A-Za-z0-9_.-]{2,64}' "a run's id"
	check_seconds CORDON_LIFETIME "$lifetime"
}

warn_if_shorter() {
	[ "$1" -ge "$lifetime" ] || say "the credential will expire after $1 s, not $lifetime s"
}

is_token() {
	matches "$1" '[[:graph:]]+'
}

# Sets $token from standard input. Ends the recipe if there is none: to try again would not help.
read_token_to_revoke() {
	token=$(cat)
	is_token "$token" && return
	say "there is no token to revoke; if one was made, it will expire by itself"
	exit 0
}

# request HEADER METHOD URL [CURL-OPTION...]
# The header holds the credential. Sets $status and $body, or fails if there is no answer.
# Redirects are not followed, and ~/.curlrc, which could turn on a trace, is not read.
request() {
	credential=$1 method=$2 url=$3
	shift 3
	[ -z "$ca" ] || set -- "$@" --cacert "$ca"
	answer=$(printf '%s\n' "$credential" |
		curl --disable --silent --show-error --globoff --proto =https --max-time 25 \
			--header @- --write-out '\n%{http_code}' --request "$method" "$@" --url "$url") ||
		fail "got no answer to $method $url"
	status=${answer##*"$newline"} body=${answer%"$newline"*}
}

# Prints what a jq filter finds in $body. Fails if that is nothing, null or false.
field() {
	[ -n "$body" ] && printf '%s\n' "$body" | jq -er "$1" 2>/dev/null
}

# Only the server's own words for the error are shown, as the rest of a page can quote the request.
fail_with_answer() {
	reason=$(field '.message // (.errors | join(", ")) | gsub("[\\s[:cntrl:]]+"; " ")') || reason=''
	fail "cannot $1: HTTP $status${reason:+: $reason}"
}
