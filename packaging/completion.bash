# Bash completion for sketchfold. It reads the program's own --help, so it always knows the commands and options.

_sketchfold_commands() {
    sed -n '/^Usage: .* COMMAND /,/^Examples:/ s/^  \([a-z][a-z-]*\) .*/\1/p' <<<"$1"
}

_sketchfold_options() {
    sed -n 's/^  \(-., \|    \)\(--[a-z][a-z0-9-]*\).*/\2/p' <<<"$1"
}

# Those of scan stand in its help for --sketch, after "For FAMILY:"; the filters have a list of their own.
_sketchfold_sketches() {
    if [[ $2 == filter ]]; then
        "$1" filter --help | sed -n '/^Filters for --sketch/,$ s/^  \([a-z][a-z-]*\): .*/\1/p'
    else
        ARGP_HELP_FMT=rmargin=2000 "$1" scan --help | grep -o 'For [a-z]*: [^.]*' | sed 's/^[^:]*://; s/,//g'
    fi
}

_sketchfold() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} call=("${1/#\~/$HOME}") help choices at
    help=$("${call[@]}" --help 2>/dev/null)
    for ((at = 1; at < COMP_CWORD; at++)); do
        _sketchfold_commands "$help" | grep -qxF -- "${COMP_WORDS[at]}" || break
        call+=("${COMP_WORDS[at]}")
        help=$("${call[@]}" --help 2>/dev/null)
    done
    choices=$(_sketchfold_commands "$help")
    # Bash parts --option=value into three words.
    if [[ $word == = ]]; then word=''; elif [[ $before == = ]]; then before=${COMP_WORDS[COMP_CWORD - 2]}; fi
    if [[ $word == -* ]]; then
        choices=$(_sketchfold_options "$help")
        [[ $choices ]] || choices=--help
        ((at > 1)) || choices+=" --version"
    elif [[ $before == --format ]]; then
        choices="table json csv"
    elif [[ $before == --hash ]]; then
        choices="xxh3 murmur3"
    elif [[ $before == --sketch ]]; then
        choices=$(_sketchfold_sketches "${call[0]}" "${call[1]:-}" 2>/dev/null)
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _sketchfold sketchfold
