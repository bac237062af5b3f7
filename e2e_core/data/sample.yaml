# The grammar of the synthetic sample corpus. All names are fictional.
# `templates` lists the clauses that realize a slot, either for all of its values or per value. A clause is drawn
# uniformly, so a duplicate entry doubles its probability.
subject: name
slots:
  name:
    values: [The Copper Kettle, Juniper, Marlowe's, The Salt Cellar, Okra, The Lantern Room, Bramble, Tamarind Court,
      The Quiet Heron, Ember, Pepper Lane, The Old Forge, Saffron Yard, Wren, The Tin Cup, Harbour Lights]
  eatType:
    values: [pub, coffee shop, restaurant]
    templates: ["is a {value}", "is a {value}", "is known as a {value}"]
  food:
    values: [French, Italian, Indian, Chinese, English, Japanese]
    templates: ["serves {value} food", "serves {value} food", "offers {value} cuisine"]
  priceRange:
    values: [cheap, moderate, high]
    templates: ["has a {value} price range", "is in the {value} price range"]
  customer rating:
    values: [1 out of 5, 3 out of 5, 5 out of 5]
    templates: ["has a customer rating of {value}", "is rated {value}"]
  area:
    values: [riverside, city centre]
    templates: ["is in the {value} area", "is located in the {value}"]
  familyFriendly:
    values: ["yes", "no"]
    templates:
      "yes": [is family friendly, is family friendly, welcomes children]
      "no": [is not family friendly, is not family friendly, is for adults only]
  near:
    values: [Corn Exchange, Hotel Aurora, The Clock Tower, Linden Park, Café Meridian, Union Station, The Playhouse,
      Foxglove Market, Abbey Gate, Kestrel Inn, The Boathouse, Orchard Hall, Museum Square, Beacon Cinema]
    templates: ["is near {value}", "is near {value}", "can be found close to {value}"]
