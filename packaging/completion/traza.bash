# Completion of traza for bash. traza itself knows what fits: see src/cli/completion.h.
# shellcheck shell=bash

# Sets "words" and "cursor". Bash breaks a word at each : and =, and leaves its quotes in.
_traza_split() {
	local rest=$COMP_LINE i piece
	words=()
	for i in "${!COMP_WORDS[@]}"; do
		piece=${COMP_WORDS[i]}
		if ((i == 0)) || [[ $rest == [[:space:]]* || -z $piece ]]; then
			words+=("")
			starts+=("$i")
		fi
		rest=${rest#*"$piece"}
		((i != COMP_CWORD)) || cursor=$((${#words[@]} - 1))
		words[-1]+=${piece//[\\\'\"]/}
		[[ ${words[-1]} != \~/* ]] || words[-1]=$HOME${words[-1]:1}
	done
}

_traza() {
	local words starts=() cursor answer line
	_traza_split
	# Bash replaces only $2, the end of the word.
	local typed=${2//[\\\'\"]/}
	local kept=${words[cursor]%"$typed"}

	mapfile -t answer < <("${words[0]}" help --complete "$cursor" -- "${words[@]}" 2>/dev/null)
	((${#answer[@]})) || return 0
	COMPREPLY=()
	for line in "${answer[@]:0:${#answer[@]}-1}"; do
		line=${line%%$'\t'*}
		COMPREPLY+=("${line#"$kept"}")
	done

	case ${answer[-1]} in
	:files | :folders)
		local kind=-f
		[[ ${answer[-1]} == :files ]] || kind=-d
		if ((${#COMPREPLY[@]} == 0)) && [[ $kind == -f ]]; then
			compopt -o default
		else
			local count=${#COMPREPLY[@]}
			mapfile -t -O "$count" COMPREPLY < <(compgen "$kind" -- "$typed")
			((${#COMPREPLY[@]} == count)) || compopt -o filenames
		fi
		;;
	:command*)
		local first=${answer[-1]#* }
		if declare -F _command_offset >/dev/null; then
			_command_offset "${starts[first]}"
		elif ((cursor == first)); then
			compopt -o filenames
			mapfile -t COMPREPLY < <(compgen -c -- "$typed")
		else
			compopt -o default
		fi
		;;
	esac
}

complete -F _traza traza
