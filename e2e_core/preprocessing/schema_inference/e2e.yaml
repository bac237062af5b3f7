# Corrections to the inferred schema of the E2E restaurant corpus (Novikova, Dušek and Rieser, 2017).
# The phrases are model-written from the surface forms in its training set.
# They apply to any English corpus with these slots.
slots:
  name:
    verbatim: true
    values: {}
    may_repeat: true
    cues: [(called|named)]
  near:
    verbatim: true
    values: {}
    cues: [(near|near to|close to|next to|close by|far from|opposite) (the|)]
    sentence: {noun: &near_the "It is near the {value}.", adjective: *near_the, other: "It is near {value}."}
  eatType:
    verbatim: true
    sentence:
      "*dining": It offers {value}.
      "*food": &place It is a {value} place.
      adjective: *place
      other: It is a {value}.
    values:
      coffee shop: [(coffee shop|coffee shops|coffeeshop|coffee house|coffee|cafe)]
      pub: [(pub|pubs)]
      restaurant: [(restaurant|restaurants)]
  food:
    verbatim: true
    sentence:
      Fast food: It serves fast food.
      "*fish": &dish It serves {values}.
      Thai: &cuisine It serves {values} food.
      "*an": *cuisine
      "*ese": *cuisine
      "*ish": *cuisine
      "*ern": *cuisine
      "*french": *cuisine
      Greek: *cuisine
      adjective: *cuisine
      other: *dish
    values:
      Chinese: [chinese]
      English: [(english|british)]
      Fast food: [(fast food|fast foods|fastfood)]
      French: [french]
      Indian: [indian]
      Italian: [italian]
      Japanese: [(japanese|sushi)]
  area:
    verbatim: true
    sentence:
      phrase: &adverb It is {value}.
      downtown: *adverb
      uptown: *adverb
      "* town": &the It is in the {value}.
      "*centre": *the
      "*center": *the
      "*quarter": *the
      "*district": *the
      "* side": *the
      "* end": *the
      "*skirts": It is on the {value}.
      "* of the river": *adverb
      proper: It is in {value}.
      amount: It is in {value}.
      other: It is in the {value} area.
    values:
      city centre:
        - (city|city's|town) (centre|center)
        - (centre|center) (of the|of|) (city|town)
        - in the (centre|center)
      riverside: [(riverside|river side|river|riverfront|riverbank|waterfront)]
  priceRange:
    verbatim: true
    sentence:
      "*range": It has {value} prices.
      "*priced": It is {value}.
      phrase: It has prices {value}.
      amount: It has a price range of {value}.
      other: It is in the {value} price range.
    values:
      cheap: &cheap
        - (cheap|cheaply|cheaper|inexpensive|inexpensively|affordable|affordably|not expensive|not too expensive)
        - (low|lower|lowly|below average|less than average|lower than average) (price|prices|priced|pricing|cost|costs|in price)
        - (price|prices|priced|pricing|price range|price ranges|cost) (is|are|of|) (very|quite|) (low|below average|less than average)
        - (less than|under|below|lower than) (£20|20 pounds|20 £|20|twenty pounds)
        - (£20|20 pounds) (or less|or under|and under)
      less than £20: *cheap
      moderate: &moderate
        - (moderate|moderately|average|averagely|medium|mid|middle|mid range|mid level|medium range|reasonable|reasonably) (price|prices|priced|pricing|cost|costs|in price)
        - (price|prices|priced|pricing|price range|price ranges|cost) (is|are|of|) (in the|) (moderate|moderately|average|medium|mid range|reasonable)
        - (mid range|moderately expensive)
        - (average price|average prices|average price range|) (of|is|) (£|) 20 (to|and|) (£|) 25
      £20-25: *moderate
      high: &expensive
        - (expensive|expensively|pricey|costly|high end|upscale|not cheap)
        - (high|higher|highly|above average|higher than average|more than average) (price|prices|priced|pricing|cost|costs|in price)
        - (price|prices|priced|pricing|price range|price ranges|cost) (is|are|of|) (in the|on the|very|quite|a bit|) (high|higher|above average)
        - (more than|over|above|higher than|upwards of) (£30|30 pounds|30 £|30|thirty pounds)
        - (£30|30 pounds) (or more|and up|and over|plus|+)
      more than £30: *expensive
  customer rating:
    verbatim: true
    sentence:
      "*rated": It is {value}.
      amount: &score It has a customer rating of {value}.
      "*stars": *score
      "*star": &badge It has a {value} rating.
      proper: *badge
      other: It has a {value} customer rating.
    values:
      low: &low
        - (low|lower|lowly|poor|poorly|bad|below average) (customer|customers|costumer|consumer|) (service|satisfaction|) (rating|ratings|rated|review|reviews|reviewed)
        - low customer (satisfaction|approval)
        - (rating|ratings|rated|rate it|rated it|reviews) (is|are|of|as|) (very|quite|) (low|poor|poorly|below average)
        - (average rating|average customer rating|) (of|is|) (1|one) (out of 5|out of five|of 5|5|star|stars|star out of 5|star out of five)
        - (rating|rated) (of|is|) (1|one) (out of 5|out of five|5|)
        - (not well rated|not highly rated)
      1 out of 5: *low
      average: &average
        - (average|averagely|moderate|moderately|medium|decent) (customer|customers|costumer|consumer|) (service|satisfaction|) (rating|ratings|rated|review|reviews|reviewed)
        - average customer (satisfaction|approval)
        - (rating|ratings|rated|rate it|rated it|reviews) (is|are|of|as|) (only|) (average|moderate)
        - (average rating|average customer rating|) (of|is|) (3|three) (out of 5|out of five|of 5|5|star|stars|stars out of 5|stars out of five)
        - (rating|rated) (of|is|) (3|three) (out of 5|out of five|5|)
      3 out of 5: *average
      high: &high
        - (high|higher|highly|excellent|great|top|well|perfect) (customer|customers|costumer|consumer|) (service|satisfaction|) (rating|ratings|rated|review|reviews|reviewed)
        - high customer (satisfaction|approval)
        - (rating|ratings|rated|rate it|rated it|reviews) (is|are|of|as|) (very|quite|) (high|highly|excellent)
        - (average rating|average customer rating|) (of|is|) (5|five) (out of 5|out of five|of 5|5|star|stars|stars out of 5|stars out of five)
        - (rating|rated) (of|is|) (5|five) (out of 5|out of five|5|)
      5 out of 5: *high
  familyFriendly:
    yes_no: true
    sentence: {"yes": It is family friendly., "no": It is not family friendly.}
    values:
      "yes":
        - (family|families|kid|kids|child|children) (friendly|oriented|orientated)
        - family (place|environment|atmosphere|venue|establishment)
        - (for|to|with|bring|take) (the|all the|your|) (whole|entire|) (family|families|kids|children)
        - (welcome|welcomes|welcoming|allow|allows|accept|accepts) (families|kids|children)
        - (families|kids|children) (are|) (welcome|welcomed|allowed)
        - (whole family|entire family|all ages|families|kids|children)
      "no":
        - (adult|adults) (only|oriented|establishment|environment|venue|)
        - (family|kid|kids|child|children) (unfriendly|free)
        - (families|kids|children) (are|is|) not (welcome|welcomed|allowed|permitted)
        - (unsuitable for|inappropriate for|bans|prohibits) (families|kids|children)
        - (kids|children) are (banned|prohibited)
        - leave (the|your) (kids|children) at home
weak: [coffee, adult, adults]
ignore:
  - not (too|) far
  - not only
  - (high|low|average) quality
  - (on|above|below) average
# Half of the reference texts contain claims that their MR lacks, so word licensing is specified here, not learned.
# `needs` lists the MR features that the `words` require.
words:
  - words: place venue establishment eatery called named known located situated found find will does offers offer
      offering provides provide providing features one name though although however yet while also both all
  - needs: [food]
    words: food foods cuisine dishes meals menu fare style serves serve serving served sells selling eat specializes
  - needs: [eatType]
    words: serves serving food style type
  - needs: [priceRange]
    words: price prices priced pricing range ranges ranging ranged cost costs costing between pounds £ per person
      food meals serves serving sells
  - needs: [customer rating]
    words: customer customers rating ratings rated rate review reviews received given been star stars
  - needs: [area]
    words: area located location along
  - needs: ["area[riverside]"]
    words: near close next side
  - needs: ["area[city centre]"]
    words: near close city
  - needs: [near]
    words: near nearby close next beside
  - needs: [familyFriendly]
    words: environment atmosphere suitable friendly considered
