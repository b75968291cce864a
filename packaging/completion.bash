# Bash completion for sketchfold. It reads the program's own --help, so it always knows the commands and options.

_sketchfold_commands() {
    sed -n '/^Usage: .* COMMAND /,/^Examples:/ s/^  \([a-z][a-z-]*\) .*/\1/p' <<<"$1"
}

_sketchfold_options() {
    sed -n 's/^  \(-., \|    \)\(--[a-z][a-z0-9-]*\).*/\2/p' <<<"$1"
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
    if [[ $word == -* ]]; then
        choices=$(_sketchfold_options "$help")
        [[ $choices ]] || choices=--help
        ((at > 1)) || choices+=" --version"
    elif [[ $before == --format ]]; then
        choices="table json csv"
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _sketchfold sketchfold
