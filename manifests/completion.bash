# Bash completion for wirednsctl and wirednsd. The programs say what may come next.

# The words are users' text, so they are never expanded, as compgen -W would do.
_wiredns_offer() { # START
	local word
	COMPREPLY=()
	while IFS= read -r word; do
		if [[ $word == '<files>' ]]; then
			compopt -o default 2>/dev/null
		elif [[ $word == "$1"* ]]; then
			COMPREPLY+=("$(printf %q "$word")")
		fi
	done
}

_wirednsctl() {
	_wiredns_offer "$2" < <("$1" --complete "${COMP_WORDS[@]:1:COMP_CWORD-1}" 2>/dev/null)
}

_wirednsd() {
	if [[ $2 == -* || $COMP_CWORD == 1 ]]; then
		_wiredns_offer "$2" < <("$1" --help | sed -n 's/^  \(--[a-z-]*\).*/\1/p')
	else
		_wiredns_offer "$2" <<<'<files>'
	fi
}

complete -F _wirednsctl wirednsctl
complete -F _wirednsd wirednsd
