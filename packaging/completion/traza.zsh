#compdef traza
# Completion of traza for zsh. traza itself knows what fits: see src/cli/completion.h.

local -a typed answer offers
local line result=1

typed=("${(@Q)words}")
typed[CURRENT]=${(Q)PREFIX}
typed=("${(@)typed/#\~\//$HOME/}")
answer=(${(f)"$($typed[1] help --complete $((CURRENT - 1)) -- "${(@)typed}" 2>/dev/null)"})
(($#answer)) || return 1

# _describe wants NAME:DESCRIPTION.
for line in "${(@)answer[1,-2]}"; do
	offers+=("${${line//:/\\:}/$'\t'/:}")
done
(($#offers)) && _describe -t values traza offers && result=0

case $answer[-1] in
:files)
	compset -P 1 '--[^=]#='
	_files && result=0
	;;
:folders)
	compset -P 1 '--[^=]#='
	_files -/ && result=0
	;;
:command*)
	shift ${answer[-1]#* } words
	((CURRENT -= ${answer[-1]#* }))
	_normal && result=0
	;;
esac
return result
