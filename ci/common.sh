# shellcheck shell=bash
# What the GitLab executor and the GitHub action share. Both set $runners_path first.
: "${runners_path?}"

say() {
	printf 'cordon: %s\n' "$*" >&2
}

# need WRITABLE PROGRAM...
# Fixes where each program is, as the first on the runner's PATH that no task can have written: neither
# it nor its folder is in WRITABLE. Whatever else these scripts run is the system's.
need() {
	local writable program folder folders
	writable=$(readlink -m "$1")
	shift
	IFS=: read -ra folders <<<"$runners_path"
	for program; do
		for folder in "${folders[@]}"; do
			[[ $folder == /* && -f $folder/$program && -x $folder/$program ]] || continue
			leads_through "$writable" "$folder/$program" && continue
			hash -p "$folder/$program" "$program"
			continue 2
		done
		say "cannot find $program outside $writable; install it, or add it to the runner's PATH"
		return 1
	done
}

# leads_through FOLDER PATH
leads_through() {
	local path=$2
	while [[ -n $path ]]; do
		[[ $(readlink -m "$path")/ != "$1"/* ]] || return 0
		path=${path%/*}
	done
	return 1
}

# The ids of this process's parent, of that one's, and so on.
ancestors() {
	local pid=$PPID fields
	while ((pid > 0)) && fields=$(cat "/proc/$pid/stat" 2>/dev/null); do
		echo "$pid"
		read -r _ pid _ <<<"${fields##*)}"
	done
}

random_hex() {
	local uuid
	read -r uuid </proc/sys/kernel/random/uuid
	printf '%s' "${uuid//-/}"
}

# Adds to the array `flags` a hide for each of the paths that exists.
hide() {
	local path
	for path; do
		if [[ -e $path ]]; then flags+=("--hide=$path"); fi
	done
}

# Becomes cordon, which hands that PATH to the task and takes its own care of it.
with_runners_path() {
	local cordon
	cordon=$(hash -t cordon)
	PATH=$runners_path exec "$cordon" "$@"
}

# cordon run, with its status. A runner may signal this script alone, so that is passed on.
supervise() {
	local task='' status is_cancelled='' was_woken
	trap 'is_cancelled=1 was_woken=1; [[ -z $task ]] || kill -TERM "$task" 2>/dev/null || :' TERM INT HUP
	# A shell would leave these two ignored in the background, for the task to inherit.
	(trap - INT QUIT && with_runners_path run "$@") <&0 &
	task=$!
	[[ -z $is_cancelled ]] || kill -TERM "$task"
	while :; do
		status=0 was_woken=''
		wait "$task" || status=$?
		[[ -n $was_woken ]] || break
	done
	trap : TERM INT HUP
	return "$status"
}
