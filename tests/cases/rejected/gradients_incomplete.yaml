dialect: {gradients: {add: a}}
