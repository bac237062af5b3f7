# Corpus-independent English word lists. The words of each list are separated by spaces.

# Function words. They realize no slot value, so they are licensed in every text.
function_words: a an the is are be has have it its s re this that these which who and but also with of in on at to for by as
  from you your we our there here can they their
# Language identification: the frequency of these words and of `verbs` shows whether a corpus is English.
language_markers: the and it with you of are there this from its our your at by above below
# Negation cues.
negations: not no non never without nor neither lack lacks lacking none nothing
# Conjunctions that end the scope of a negation.
negation_scope_boundaries: and but however though although yet while so which because
# Words that extend the scope of a negation to the next item of a coordination: "not on Steam, Linux or Mac".
negation_scope_extenders: or nor and on for a
# A negation after an auxiliary verb applies to the preceding words: "Pets are not allowed".
auxiliaries: is are was were do does can ca will wo
# A sentence that ends with one of these words is truncated, unless training sentences also end with it.
non_final_words: a an the and or but its their has serves is are with of near from to at by in on called named located situated
determiners: a an the this its their our some
prepositions: in on at to from by with for near of via within beside behind opposite along inside outside
# Words that, like prepositions, assign a semantic role to the following value.
linking_words: since like about into than
# Third-person singular verbs. Template selection adds the verbs that follow a pronoun in the corpus.
verbs: is has was costs offers serves comes features includes weighs measures covers runs takes holds provides uses lasts
  sells leaves arrives departs stops opens closes starts ends needs requires supports contains seats sleeps allows accepts makes sits
  fits gets goes sets gives
# Semantically light words, the verbs and nouns in their base forms. They relate values and claim nothing of their own,
# so they are licensed even if a spreadsheet's texts seldom have them.
light_particles: will ll should may must if when where within into up per each all both then yours us them me due available
light_verbs: accept accommodate allow apply arrive ask base begin bring buy call carry choose close come contain cost deliver
  earn end expect feature find fit found get give go held hire hold include invite join last lead led let lie live locate look
  made make measure meet need offer open order paid pay plan provide reach receive recruit rent require run seek sell send sent
  serve set ship sit situate sold spend stand start stay suit supply take try use want weigh welcome work write written
light_nouns: date deadline fee item job length model opening opportunity people place position post price product property
  range rate role time total vacancy
# Conjunctions that start a dependent clause.
subordinators: if when while once after before because although though whether
# Discourse connectives. A sentence that starts with one depends on the previous sentence.
connectives: and but or so however also plus that which though although still yet then otherwise because unfortunately
  yes yeah ok okay sure well
# Words that assert that a list is exhaustive or a number small, which an MR never does.
exhaustivity_words: only exclusive exclusively just solely
# Predicates that end a slot name of the form subject + predicate: `pets_allowed`.
permission_predicates: allowed included permitted required provided accepted available
# Units of measurement. The default sentence is "It has 4 doors", but "The number of hours is 4".
unit_nouns: seconds minutes hours days nights weeks months years miles metres meters kilometres inches feet grams pounds
# A period after one of these abbreviations is not a sentence boundary.
abbreviations: mr mrs ms dr st no approx incl excl vs etc ltd inc co sq ft min max
# Geographical names that take "the". An underscore is a space.
definite_names: USA US UK UAE EU Netherlands Philippines Maldives Bahamas Seychelles United_States United_Kingdom
  United_Arab_Emirates
# Don't-care values: any value of the slot is acceptable.
dont_care_values: dontcare dont_care any
# Third-person pronouns that refer to people.
personal_pronouns: he she they his her their
gendered_pronouns: he she him his her
numbers: zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
  eighteen nineteen
tens: twenty thirty forty fifty sixty seventy eighty ninety
ordinals: first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
# Each entry is plural:singular.
irregular_plurals: people:person children:child feet:foot men:man women:woman shelves:shelf leaves:leaf
  movies:movie cookies:cookie calories:calorie smoothies:smoothie brownies:brownie buses:bus knives:knife
# Degree words, which cannot precede a superlative: "the most funniest".
degree_words: most more really very any
not_superlatives: honest dishonest modest earnest west rest forest
adjective_endings: an ese ish ic ical ional ed ive ous ful less able ible free friendly style
adjectives: budget cheap high low average moderate excellent good great poor bad fair fine new old small large big local
  halal kosher healthy spicy
# Mass nouns and their suffixes. They take no indefinite article.
mass_endings: ing ity ness ss ment
mass_nouns: wifi wi-fi broadband internet water gas heat air light power furniture bluetooth tv breakfast security storage
  luggage baggage coverage
